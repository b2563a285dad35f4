#include "diagnose/advice.h"
#include "feedbench/diagnose/thresholds.h"

namespace feedbench {
namespace {

using Statements = std::vector<Statement>;

constexpr std::size_t kStepsNamed = 3;

// Without a figure of the GPU's own, a step's time is only that of queueing its work.
bool knows_demand(const Evidence& evidence) {
  return !evidence.loop->training->uses_gpu || evidence.least_gpu_busy;
}

bool has_no_step(const Evidence::Loop& loop) {
  return 1 - ratio(loop.training->images_per_s, loop.demand) > threshold::kNoStep;
}

Statement waiting_of(const Evidence& evidence, const Finding& finding) {
  const Training& training = *evidence.loop->training;
  const bool waits = finding.bottleneck != Bottleneck::accelerator && knows_demand(evidence);
  return {"waiting",
          {{"rank", training.slowest_rank},
           {"ranks", training.rank_count()},
           {"several_ranks", training.slowest_rank.has_value()},
           {"waiting_share", training.waiting_share},
           {"images_per_s", training.images_per_s},
           {"gpu_works_on", evidence.loop->demand < threshold::kAboutAsGood * training.demand()},
           {"no_step", waits && has_no_step(*evidence.loop)},
           {"demand", when(waits, evidence.loop->demand)}}};
}

void add_outside_loop(const OutsideLoop& loop, Statements& said) {
  if (loop.waiting_share)
    said.push_back({"outside-waiting",
                    {{"waiting_share", loop.waiting_share}, {"from_stacks", loop.from_stacks}}});
  if (loop.functions.empty()) return;
  Statement& costliest = said.emplace_back(Statement{"costliest-functions"});
  for (const FunctionShare& function :
       std::span(loop.functions).first(std::min(loop.functions.size(), kStepsNamed)))
    costliest.parts.push_back(
        {"function-share", {{"name", function.name}, {"share", function.share}}});
}

Statement costliest_steps(const Training& training) {
  Statement steps{"costliest-steps", {{"loader", training.loader}}};
  for (const SampleStep& step :
       std::span(training.steps).first(std::min(training.steps.size(), kStepsNamed)))
    steps.parts.push_back(
        {"step-time",
         {{"step", step.name}, {"ms", step.ms_per_image}, {"is_first", steps.parts.empty()}}});
  return steps;
}

Statement gpu_use(const Watched& watched, double busy, Bottleneck bottleneck) {
  return {"gpu-busy",
          {{"gpus", std::ranges::count_if(
                        watched.gpus, [](const Gpu& gpu) { return gpu.used && !gpu.is_shared; })},
           {"busy", busy},
           {"loop_is_slow", bottleneck == Bottleneck::accelerator && busy < threshold::kHasRoom}}};
}

bool is_first_epoch_of_a_small_set(const Result& result, const Evidence& evidence,
                                   Bottleneck limit) {
  const Training& training = *evidence.loop->training;
  if (!is_at_a_ceiling(limit) || !evidence.storage || !training.samples) return false;
  const auto samples = static_cast<double>(*training.samples);
  return training.images_per_s * training.seconds < samples &&
         samples * ratio(evidence.storage->bytes_per_s, training.images_per_s) <=
             threshold::kMemoryForData * result.machine.usable_memory_bytes;
}

void add_traps(const Result& result, const Evidence& evidence, Statements& said) {
  const Training& training = *evidence.loop->training;
  const int workers = training.workers * training.rank_count();
  if (evidence.loop->workers_are_pinned)
    said.push_back(
        {"pinned", {{"worker_cpus", training.worker_cpus}, {"cpus", result.machine.usable_cpus}}});
  const double helper_share = 1 - ratio(training.cpu_ms_per_image.value_or(0),
                                        training.worker_cpu_ms_per_image.value_or(0));
  const double helper_cpus =
      helper_share * training.worker_cpu_ms_per_image.value_or(0) * training.images_per_s / 1e3;
  if (const int each = training.worker_threads.value_or(1);
      each > 1 && helper_share >= threshold::kHelperCpuShare &&
      helper_cpus >= threshold::kHelperCpus && workers * each > evidence.usable_cpus &&
      !training.traits.thread_pool.empty())
    said.push_back({"worker-threads",
                    {{"each", each},
                     {"threads", workers * each},
                     {"cpus", evidence.usable_cpus},
                     {"pool", training.traits.thread_pool}}});
  if (const double share = training.epoch_start_share; share >= threshold::kEpochStartShare)
    said.push_back(
        {"epoch-stall",
         {{"seconds", ratio(share * training.seconds, training.epoch_starts)}, {"share", share}}});
  const double in_flight = training.batch_bytes * workers * training.prefetch;
  if (training.shm_bytes && in_flight > threshold::kShmShare * *training.shm_bytes)
    said.push_back({"small-shm", {{"shm_bytes", training.shm_bytes}, {"bytes", in_flight}}});
  if (training.worker_growth_bytes >= threshold::kWorkerGrowthBytes)
    said.push_back({"memory-grows", {{"bytes", training.worker_growth_bytes}}});
}

}  // namespace

void diagnose_watched(Result& result, const Watched& watched) {
  const Evidence evidence = evidence_of(result, watched);
  const Finding found = judge(evidence);
  const auto& [limit, finding] = found;
  result.advice = advise_training(result, evidence, limit);
  Verdict& verdict = result.verdict = {name_of(limit), finding.id, finding.figures};
  Statements& said = verdict.statements;
  const Training* training =
      evidence.loop && !evidence.is_too_brief ? evidence.loop->training : nullptr;
  if (training != nullptr) said.push_back(waiting_of(evidence, found));
  const bool is_outside = evidence.outside_loop != nullptr && limit != Bottleneck::accelerator &&
                          !evidence.is_too_brief;
  if (is_outside) add_outside_loop(*evidence.outside_loop, said);
  said.push_back(finding);
  if (evidence.least_gpu_busy) said.push_back(gpu_use(watched, *evidence.least_gpu_busy, limit));
  if (std::ranges::any_of(watched.gpus, &Gpu::is_shared)) said.push_back({"gpu-shared"});
  if (training != nullptr) {
    if (!training->steps.empty()) said.push_back(costliest_steps(*training));
    add_traps(result, evidence, said);
    if (is_first_epoch_of_a_small_set(result, evidence, limit)) said.push_back({"first-epoch"});
    if (training->samples)
      verdict.epoch_seconds = ratio(*training->samples, training->images_per_s);
  }
  if (training != nullptr && !result.advice.empty()) {
    said.insert(said.end(),
                {statement_of(result, result.advice[0]), {"to-do-that", {{"advice", 0}}}});
    if (knows_demand(evidence) && !has_no_step(*evidence.loop))
      said.push_back(
          {"largest-gain", {{"speedup", ratio(evidence.loop->demand, training->images_per_s)}}});
  } else if (limit != Bottleneck::unclear && limit != Bottleneck::accelerator) {
    // Without a look inside, no fix is known to fit, or to gain.
    said.push_back({training != nullptr ? "no-gain" : "look-inside"});
  }
}

}  // namespace feedbench

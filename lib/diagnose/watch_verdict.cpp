#include "diagnose/advice.h"
#include "feedbench/diagnose/thresholds.h"

namespace feedbench {
namespace {

using Statements = std::vector<Statement>;

constexpr std::size_t kStepsNamed = 3;

Statement waiting_of(const Training& training, Bottleneck bottleneck) {
  const bool waits = bottleneck != Bottleneck::accelerator;
  return {"waiting",
          {{"rank", training.slowest_rank},
           {"ranks", training.rank_count()},
           {"several_ranks", training.slowest_rank.has_value()},
           {"waiting_share", training.waiting_share},
           {"images_per_s", training.images_per_s},
           {"no_step", waits && training.waiting_share > threshold::kNoStep},
           {"demand", when(waits, training.demand())}}};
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
          {{"gpus", std::ranges::count_if(watched.gpus, &Gpu::used)},
           {"busy", busy},
           {"loop_is_slow", bottleneck == Bottleneck::accelerator && busy < threshold::kHasRoom}}};
}

void add_traps(const Result& result, const Evidence& evidence, Statements& said) {
  const Training& training = *evidence.loop->training;
  const int workers = training.workers * training.rank_count();
  if (evidence.loop->workers_are_pinned)
    said.push_back(
        {"pinned", {{"worker_cpus", training.worker_cpus}, {"cpus", result.machine.usable_cpus}}});
  const double helper_share = 1 - ratio(training.cpu_ms_per_image.value_or(0),
                                        training.worker_cpu_ms_per_image.value_or(0));
  if (const int each = training.worker_threads.value_or(1);
      each > 1 && helper_share >= threshold::kHelperCpuShare &&
      workers * each > evidence.usable_cpus)
    said.push_back({"worker-threads",
                    {{"each", each}, {"threads", workers * each}, {"cpus", evidence.usable_cpus}}});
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
  const auto [limit, finding] = judge(evidence);
  result.advice = advise_training(result, evidence, limit);
  Verdict& verdict = result.verdict = {name_of(limit), finding.id, finding.figures};
  Statements& said = verdict.statements;
  const Training* training =
      evidence.loop && !evidence.is_too_brief ? evidence.loop->training : nullptr;
  if (training != nullptr) said.push_back(waiting_of(*training, limit));
  said.push_back(finding);
  if (evidence.least_gpu_busy) said.push_back(gpu_use(watched, *evidence.least_gpu_busy, limit));
  if (training != nullptr) {
    if (!training->steps.empty()) said.push_back(costliest_steps(*training));
    add_traps(result, evidence, said);
    if (training->samples)
      verdict.epoch_seconds = ratio(*training->samples, training->images_per_s);
  }
  if (training != nullptr && !result.advice.empty()) {
    said.insert(said.end(),
                {statement_of(result, result.advice[0]), {"to-do-that", {{"advice", 0}}}});
    if (training->waiting_share <= threshold::kNoStep)
      said.push_back(
          {"largest-gain", {{"speedup", ratio(training->demand(), training->images_per_s)}}});
  } else if (training != nullptr && training->ms_per_image && limit == Bottleneck::cpu) {
    said.push_back({"no-gain"});
  } else if (limit != Bottleneck::unclear && limit != Bottleneck::accelerator) {
    // Without a look inside, fixes have no rates.
    said.push_back({"usual-fix",
                    {{"limit", verdict.bottleneck},
                     {"has_idle_cpus", evidence.cpu_share() < threshold::kHasRoom}}});
  }
}

}  // namespace feedbench

#include "diagnose/watch_verdict.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "diagnose/advice_text.h"
#include "diagnose/training_advice.h"
#include "feedbench/core/text.h"
#include "feedbench/diagnose/thresholds.h"

namespace feedbench {
namespace {

using Sentences = std::vector<std::string>;

constexpr std::size_t kStepsNamed = 3;

// Without a look inside, fixes have no rates.
std::string usual_fix(Bottleneck bottleneck, const Evidence& evidence) {
  switch (bottleneck) {
    case Bottleneck::iops:
      return "Pack the files into shards, or get a disk with more IOPS.";
    case Bottleneck::metadata:
      return "Pack the files into shards.";
    case Bottleneck::bandwidth:
      return "Resize the images ahead of time, or get a disk with more bandwidth.";
    case Bottleneck::latency:
      return "Use more workers, or pack the files into shards.";
    case Bottleneck::cpu:
      return evidence.cpu_share() < threshold::kHasRoom
                 ? "Use more workers, or resize the images ahead of time."
                 : "Resize the images ahead of time, or get more CPUs.";
    default:
      return "";
  }
}

std::string waiting_sentence(const Training& training, Bottleneck bottleneck) {
  const std::string who = training.slowest_rank
                              ? fmt::format("Rank {}, which waits most of {},",
                                            *training.slowest_rank, training.ranks.size())
                              : "Training";
  const std::string start =
      fmt::format("{} waited for data {} of the time: {} images/s{}", who,
                  format_percent(training.waiting_share), format_count(training.images_per_s),
                  training.slowest_rank ? " in all" : "");
  if (bottleneck == Bottleneck::accelerator) return start + ".";
  if (training.waiting_share > threshold::kNoStep)
    return start + ", with hardly any work between batches.";
  return fmt::format("{}, where the step could take {}.", start, format_count(training.demand()));
}

std::string steps_sentence(const Training& training) {
  const bool is_ours = find_named<LoaderKind>(training.loader) == LoaderKind::feedbench;
  std::vector<std::string> parts;
  for (const SampleStep& step : training.steps) {
    if (parts.size() == kStepsNamed) break;
    const std::string name = step.decodes() ? "decoding" : step.may_read() ? "reading" : step.name;
    parts.push_back(fmt::format("{} {:.{}f}{}", name, step.ms_per_image,
                                step.ms_per_image < 1 ? 2 : 1, parts.empty() ? " ms" : ""));
  }
  return fmt::format("Per image in {}: {}.", is_ours ? "feedbench's loader" : "your DataLoader",
                     fmt::join(parts, ", "));
}

void add_gpu_sentence(const Watched& watched, const Evidence& evidence, Bottleneck bottleneck,
                      Sentences& sentences) {
  if (!evidence.least_gpu_busy) return;
  const auto used = std::count_if(watched.gpus.begin(), watched.gpus.end(),
                                  [](const Gpu& gpu) { return gpu.used; });
  const bool loop_is_slow =
      bottleneck == Bottleneck::accelerator && *evidence.least_gpu_busy < threshold::kHasRoom;
  sentences.push_back(fmt::format(
      "{} was {} busy{}.", used == 1 ? "The GPU" : fmt::format("The least busy of {} GPUs", used),
      format_percent(*evidence.least_gpu_busy),
      loop_is_slow ? ", so look at the loop's own code" : ""));
}

void add_traps(const Result& result, const Evidence& evidence, const Evidence::Loop& loop,
               Sentences& sentences) {
  const Training& training = *loop.training;
  const int workers = training.workers * training.rank_count();
  if (loop.workers_are_pinned) {
    sentences.push_back(
        fmt::format("The workers are pinned to {} of the {} CPUs: look for OMP_PROC_BIND, "
                    "KMP_AFFINITY, taskset or a launcher's binding.",
                    training.worker_cpus.value_or(0), format_count(result.machine.usable_cpus)));
  }
  const double helper_share = 1 - ratio(training.cpu_ms_per_image.value_or(0),
                                        training.worker_cpu_ms_per_image.value_or(0));
  if (training.worker_threads > 1 && helper_share >= threshold::kHelperCpuShare &&
      workers * training.worker_threads.value_or(1) > evidence.usable_cpus) {
    sentences.push_back(fmt::format(
        "Each worker runs {} threads of its own, {} in all on {} CPUs: set OMP_NUM_THREADS=1, and "
        "call cv2.setNumThreads(0) if you use OpenCV.",
        training.worker_threads.value_or(1), workers * training.worker_threads.value_or(1),
        format_count(evidence.usable_cpus)));
  }
  if (training.epoch_start_share >= threshold::kEpochStartShare) {
    sentences.push_back(fmt::format(
        "Each epoch starts with a stall of {}, which is {} of the time.",
        format_seconds(ratio(training.epoch_start_share * training.seconds, training.epoch_starts)),
        format_percent(training.epoch_start_share)));
  }
  const double in_flight = training.batch_bytes * workers * training.prefetch;
  if (training.shm_bytes && in_flight > threshold::kShmShare * *training.shm_bytes) {
    sentences.push_back(
        fmt::format("/dev/shm has only {}, and the workers' batches can take {} of it; a full one "
                    "ends in a bus error. With Docker, give --shm-size.",
                    format_bytes(*training.shm_bytes), format_bytes(in_flight)));
  }
  if (training.worker_growth_bytes >= threshold::kWorkerGrowthBytes) {
    sentences.push_back(
        fmt::format("A worker's own memory grew by {}, and was still growing: keep the data set's "
                    "lists in NumPy arrays, and look for a cache in it.",
                    format_bytes(training.worker_growth_bytes)));
  }
}

void add_fix(const Result& result, const Training& training, Sentences& sentences) {
  const Advice& first = result.advice.front();
  sentences.push_back(advice_sentence(first));
  sentences.push_back(fmt::format("To do that: {}.", first.how));
  if (training.waiting_share <= threshold::kNoStep)
    sentences.push_back(fmt::format("No fix to the loader can give more than {:.1f} times.",
                                    ratio(training.demand(), training.images_per_s)));
}

}  // namespace

void diagnose_watched(Result& result, const Watched& watched) {
  const Evidence evidence = evidence_of(result, watched);
  const Finding finding = judge(evidence);
  result.advice = advise_training(result, evidence, finding.bottleneck);
  Verdict verdict{name_of(finding.bottleneck)};
  Sentences& sentences = verdict.sentences;
  const Training* training =
      evidence.loop && evidence.too_little.empty() ? evidence.loop->training : nullptr;
  if (training != nullptr) sentences.push_back(waiting_sentence(*training, finding.bottleneck));
  sentences.push_back(finding.sentence);
  add_gpu_sentence(watched, evidence, finding.bottleneck, sentences);
  if (training != nullptr) {
    if (!training->steps.empty()) sentences.push_back(steps_sentence(*training));
    add_traps(result, evidence, *evidence.loop, sentences);
    if (training->samples)
      verdict.epoch_seconds = ratio(*training->samples, training->images_per_s);
  }
  if (training != nullptr && !result.advice.empty()) {
    add_fix(result, *training, sentences);
  } else if (training != nullptr && training->ms_per_image &&
             finding.bottleneck == Bottleneck::cpu) {
    sentences.emplace_back("No single change to the loader is predicted to gain 10%.");
  } else if (const std::string fix = usual_fix(finding.bottleneck, evidence); !fix.empty()) {
    sentences.push_back(fix + " 'feedbench run' on the data measures what each fix would give.");
  }
  result.verdict = std::move(verdict);
}

}  // namespace feedbench

#include "diagnose/evidence.h"

#include <fmt/format.h>

#include "feedbench/core/text.h"
#include "feedbench/diagnose/thresholds.h"

namespace feedbench {
namespace {

// A pass of few images, as with large files on a slow mount, needs the I/O-only pass as a witness.
bool is_long_enough(const Pass& pass, const Pass* io_only) {
  // Each request is seen to be served or refused, however few batches they make.
  if (pass.requests && pass.seconds >= threshold::kShortestSeconds && !pass.is_tiny()) return true;
  if (!pass.is_short() ||
      (pass.seconds >= threshold::kShortestSeconds && pass.images >= threshold::kEnoughImages))
    return true;
  return io_only != nullptr && io_only != &pass &&
         std::min(pass.seconds, io_only->seconds) >= threshold::kShortestSeconds &&
         io_only->cache_state() != CacheState::warm &&
         io_only->images_per_s() < threshold::kRatesAgree * pass.images_per_s();
}

bool ceiling_moved(const Evidence::Storage& storage) {
  const Probe& probe = *storage.probe;
  const double change = ratio(probe.iops_after_passes.value_or(probe.iops), probe.iops);
  return std::abs(change - 1) > std::max(threshold::kCeilingMoved,
                                         threshold::kCeilingMovedSpreads * probe.iops_spread) &&
         storage.share() > threshold::kNearMovedCeiling * std::min(change, 1.0);
}

// Empty if the pass can be set beside the mount's ceilings.
std::string doubt_about_storage(const Result& result, const Pass& pass, const Pass* io_only,
                                const Evidence::Storage& storage) {
  // A loader of the user's is measured from their code, which has arguments and no flags.
  const bool from_code = pass.is_users_loader();
  if (!result.trials.empty() && storage.probe == nullptr)
    return "the CPUs had room. 'feedbench watch' shows what the workers wait for.";
  if (pass.cache_state() == CacheState::warm) {
    if (pass.reads_memory() || asks_for_cold(result))
      return "the bytes came from memory, and the CPUs were not full either.";
    return fmt::format("a warm pass says nothing about storage. Run with {}.",
                       from_code ? "cold=True" : "--cache cold");
  }
  if (mixes_mounts(result, pass))
    return "the data lies on several mounts, and the CPUs had room. Run on each mount's part "
           "alone.";
  if (!is_long_enough(pass, io_only))
    return fmt::format(
        "the pass was too short to judge storage. Run on more data, or with more {}.",
        from_code ? "batches" : "--seconds");
  const Probe* probe = storage.probe;
  if (probe == nullptr)
    return fmt::format("the CPUs had room, and the mount was not probed. Run {}.",
                       from_code ? "with the data's path and probe=True" : "without --no-probe");
  if (probe->cached) return "a cache answered the probe, so the mount's ceilings are unknown.";
  if (!ceiling_moved(storage)) return "";
  return fmt::format(
      "the mount's ceiling moved from {} to {} IOPS during the run, as when burst credit ends. Run "
      "again{}.",
      format_count(probe->iops), format_count(probe->iops_after_passes.value_or(0)),
      from_code ? "" : " with --sustain 60");
}

// Without the round trips with which a pass over an object store starts: an epoch has them once.
Evidence::Decoders decoders_of(const Pass& pass, const Probe* probe) {
  const double round_trips_ms = probe != nullptr ? 2 * probe->first_byte_ms.value_or(0) : 0;
  const double starved = pass.busy(Stage::wait_input);
  const double starting =
      std::min(ratio(std::min(round_trips_ms, pass.first_batch_ms), 1e3 * pass.seconds), starved);
  return {pass.threads_used, ratio(pass.working_share(), 1 - starting), pass.busy(Stage::unpack),
          ratio(starved - starting, 1 - starting), pass.decodes()};
}

// Batches that were read ahead, and a throttle's first burst, carry a few steps whatever the rate.
// So the pass as a whole must bear out that the accelerator did not wait.
std::optional<double> consumer_busy_in(const Pass& pass) {
  const std::optional<double> demand = demand_of(pass);
  if (!pass.accelerator_utilization || !demand) return pass.accelerator_utilization;
  const double delivered = ratio(pass.images_per_s(), *demand);
  const double steps = ratio(pass.batches, ranks_of(pass));
  const bool is_at_ceiling =
      std::max(pass.iops_share, pass.bandwidth_share) >= threshold::kAtCeiling;
  // The first batch may take as long as a step. Another loader's workers take longer to start.
  const bool bears_out =
      !is_at_ceiling && !pass.is_short() &&
      (pass.is_users_loader() || delivered >= threshold::kFed * steps / (steps + 1));
  const bool is_few_slow_steps = !is_at_ceiling && pass.seconds >= threshold::kShortestSeconds &&
                                 pass.first_batch_ms < pass.step_ms.value_or(0) / 2;
  return bears_out || is_few_slow_steps ? *pass.accelerator_utilization
                                        : std::min(*pass.accelerator_utilization, delivered);
}

// The fastest trial that changed nothing but the workers, to more than `pass` has.
const Pass* trial_with_more_workers(const Result& result, const Pass& pass) {
  const Pass* fastest = nullptr;
  for (const Trial& trial : result.trials) {
    if (trial.steps.size() != 1 ||
        find_named<ChangeKind>(trial.steps[0].kind) != ChangeKind::workers)
      continue;
    const Pass* other = result.diagnostic(name_of(PassRole::load), trial.reader, pass.mount);
    if (other == nullptr || other->threads_used <= pass.threads_used) continue;
    if (fastest == nullptr || other->images_per_s() > fastest->images_per_s()) fastest = other;
  }
  return fastest;
}

Evidence::Reads reads_of(const Pass& pass) {
  const double opening = pass.stage(Stage::open).total_seconds();
  const double all = opening + pass.stage(Stage::read).total_seconds();
  return {ratio(all, pass.seconds), ratio(all * 1e3, pass.files_opened), ratio(opening, all),
          pass.files_opened == 0};
}

Evidence::Loop loop_of(const Result& result, const Training& training) {
  Evidence::Loop loop{&training};
  const int workers = std::max(training.workers, 1) * training.rank_count();
  loop.workers_are_pinned =
      training.worker_cpus &&
      *training.worker_cpus < std::min<double>(workers, std::floor(result.machine.usable_cpus));
  if (!training.ms_per_image) return loop;
  const double whole_ms = *training.ms_per_image;
  loop.workers_busy = training.images_per_s * whole_ms / 1e3 / workers;
  for (const SampleStep& step : training.steps) {
    const double blocked_ms = step.blocked_ms_per_image.value_or(0);
    (step.may_read() ? loop.blocked_in_reading : loop.blocked_elsewhere) +=
        ratio(blocked_ms, whole_ms);
    loop.queued_for_cpu +=
        ratio(step.ms_per_image - step.cpu_ms_per_image.value_or(0) - blocked_ms, whole_ms);
    if (!step.may_read() && (loop.most_blocked == nullptr ||
                             step.blocked_ms_per_image > loop.most_blocked->blocked_ms_per_image))
      loop.most_blocked = &step;
  }
  return loop;
}

void add_training(const Result& result, const Training& training, Evidence& evidence) {
  evidence.too_little = training.seconds < threshold::kShortestSeconds
                            ? "training ran too briefly to judge. Watch it for 10 s or more."
                            : "";
  evidence.images_per_s = training.images_per_s;
  evidence.consumer_busy = 1 - training.waiting_share;
  Evidence::Loop& loop = evidence.loop.emplace(loop_of(result, training));
  if (find_named<LoaderKind>(training.loader) != LoaderKind::feedbench || training.steps.empty())
    return;
  // Our decode threads wait only for bytes, while the loop waits for them.
  double working_ms = 0;
  for (const SampleStep& step : training.steps)
    working_ms += step.name == SampleStep::kRead ? 0 : step.ms_per_image;
  const double working = std::min(
      ratio(training.images_per_s * working_ms / 1e3, training.workers * training.rank_count()),
      1.0);
  evidence.decoders = {training.workers, working};
  loop.blocked_in_reading = 1 - working;
}

std::optional<double> least_gpu_busy(const Watched& watched) {
  std::optional<double> least;
  for (const Gpu& gpu : watched.gpus) {
    if (gpu.used) least = std::min(least.value_or(1), gpu.utilization);
  }
  return least;
}

}  // namespace

bool Evidence::Storage::probe_is_too_high() const {
  return probe->data_share && *probe->data_share < threshold::kDataAgrees;
}

bool mixes_mounts(const Result& result, const Pass& pass) {
  return result.data && !result.data->other_mounts.empty() && pass.mount == result.data->mount &&
         result.conversion_of(pass.reader, pass.mount) == nullptr;
}

const Pass* diagnostic_of(const Result& result, const Pass& pass, PassRole role) {
  return result.diagnostic(name_of(role), pass.reader, pass.mount);
}

std::optional<double> demand_of(const Pass& pass) {
  if (!pass.step_ms) return std::nullopt;
  return ratio(1e3 * pass.batch * static_cast<double>(ranks_of(pass)), *pass.step_ms);
}

Evidence evidence_of(const Result& result, const Pass& pass) {
  Evidence evidence{.images_per_s = pass.images_per_s(),
                    .consumer_busy = consumer_busy_in(pass),
                    .cpus_busy = ratio(pass.cpu_seconds, pass.seconds),
                    .usable_cpus = pass.usable_cpus,
                    .throttled_share = ratio(pass.throttled_seconds, pass.seconds),
                    .io_only = diagnostic_of(result, pass, PassRole::io_only),
                    .decode_only = diagnostic_of(result, pass, PassRole::decode_only),
                    .deeper = diagnostic_of(result, pass, PassRole::deeper),
                    .more_workers = trial_with_more_workers(result, pass)};
  if (pass.images == 0)
    evidence.too_little = "the pass delivered no image. Run 'feedbench check' on the data.";
  evidence.decodes_video = pass.frames_decoded.has_value();
  evidence.is_ours = !pass.is_users_loader();
  if (pass.is_users_loader() || pass.has_role(PassRole::pytorch)) {
    evidence.workers = {
        pass.threads_used,
        ratio(evidence.cpus_busy, std::min<double>(pass.threads_used, pass.usable_cpus))};
  }
  if (!pass.is_users_loader()) {
    evidence.decoders = decoders_of(pass, result.probe_of(pass.mount));
    evidence.decoders->locked_out = pass.lock_wait_share;
    evidence.decoders->fetcher_busy = pass.fetcher_busy;
    evidence.reads = reads_of(pass);
  }
  const Evidence::Storage storage{
      result.probe_of(pass.mount), ratio(operations_of(pass), pass.seconds),
      ratio(bytes_of(pass), pass.seconds), ratio(pass.files_opened, pass.seconds),
      ratio(pass.other_operations, pass.seconds)};
  evidence.refused_share = ratio(pass.refusals.value_or(0), pass.requests.value_or(0));
  evidence.accepted_per_s = storage.operations_per_s;
  evidence.mount = result.mount_of(pass.mount);
  evidence.probe = storage.probe;
  evidence.why_no_storage = doubt_about_storage(result, pass, evidence.io_only, storage);
  if (evidence.why_no_storage.empty()) evidence.storage = storage;
  return evidence;
}

Evidence evidence_of(const Result& result, const Watched& watched) {
  Evidence evidence{.cpus_busy = watched.cpus_busy,
                    .usable_cpus = watched.usable_cpus,
                    .throttled_share = watched.throttled_share};
  if (watched.samples < threshold::kFewestSamples || watched.seconds < threshold::kShortestSeconds)
    evidence.too_little = "the program ran too briefly to judge. Watch it for 10 s or more.";
  Evidence::Threads& threads = evidence.threads.emplace(
      Evidence::Threads{watched.run_queue_wait, watched.waiting_for_io, watched.waiting_in_metadata,
                        watched.busy_threads});
  if (watched.reads_are_visible)
    threads.read_bytes_per_s = watched.read_bytes_per_s + watched.storage_bytes_per_s;
  evidence.least_gpu_busy = least_gpu_busy(watched);
  if (watched.training) add_training(result, *watched.training, evidence);
  if (watched.mounts.empty()) return evidence;
  const WatchedMount& mount = watched.mounts[0];
  threads.reads_in_flight = mount.in_flight * mount.program_share.value_or(0);
  evidence.mount = result.mount_of(mount.mount);
  if (const Probe* probe = result.probe_of(mount.mount); probe != nullptr && !probe->cached)
    evidence.probe = probe;
  if (evidence.probe != nullptr && mount.is_counted)
    evidence.storage = {.probe = evidence.probe,
                        .operations_per_s = mount.operations_per_s,
                        .bytes_per_s = mount.bytes_per_s,
                        .others_share = 1 - mount.program_share.value_or(1)};
  return evidence;
}

}  // namespace feedbench

#include "diagnose/evidence.h"

#include "feedbench/diagnose/thresholds.h"

namespace feedbench {
namespace {

// A pass of few images, as with large files on a slow mount, needs the I/O-only pass as a witness.
bool is_long_enough(const Pass& pass, const Pass* io_only) {
  // Each request is seen to be served or refused, however few batches they make. Without decoding,
  // a pass is its own witness.
  if ((pass.requests || !pass.decodes()) && pass.seconds >= threshold::kShortestSeconds &&
      !pass.is_tiny())
    return true;
  if (!pass.is_short() ||
      (pass.seconds >= threshold::kShortestSeconds && pass.images >= threshold::kEnoughImages))
    return true;
  return io_only != nullptr && io_only != &pass &&
         std::min(pass.seconds, io_only->seconds) >= threshold::kShortestSeconds &&
         io_only->cache_state() != CacheState::warm &&
         io_only->images_per_s() < threshold::kRatesAgree * pass.images_per_s();
}

bool has_ceiling_moved(const Evidence::Storage& storage) {
  const Probe& probe = *storage.probe;
  const double change = ratio(probe.iops_after_passes.value_or(probe.iops), probe.iops);
  return std::abs(change - 1) > std::max(threshold::kCeilingMoved,
                                         threshold::kCeilingMovedSpreads * probe.iops_spread) &&
         storage.share() > threshold::kNearMovedCeiling * std::min(change, 1.0);
}

std::optional<Evidence::Doubt> doubt_about_storage(const Result& result, const Pass& pass,
                                                   const Pass* io_only,
                                                   const Evidence::Storage& storage) {
  using enum Evidence::Doubt;
  if (!result.trials.empty() && storage.probe == nullptr) return trials_only;
  if (pass.cache_state() == CacheState::warm)
    return pass.reads_memory() || asks_for_cold(result) ? from_memory : warm;
  if (mixes_mounts(result, pass)) return several_mounts;
  if (storage.probe != nullptr &&
      find_named<ProbeLimit>(storage.probe->limit) == ProbeLimit::shared)
    return mount_shared;
  if (!is_long_enough(pass, io_only)) return too_short;
  if (storage.probe == nullptr) return not_probed;
  if (storage.probe->cached) return probe_cached;
  return has_ceiling_moved(storage) ? std::optional(ceiling_moved) : std::nullopt;
}

// Without the round trips with which a pass of requests starts: an epoch has them once.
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
    const Pass* other = result.diagnostic(PassRole::load, trial.reader, pass.mount);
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

// OpenMP's threads work only while the loop's own thread does, and spin for long after that.
double spinning_cpus_of(const Training& training, const Evidence& evidence) {
  if (!training.worker_cpu_ms_per_image ||
      training.epoch_start_share >= threshold::kEpochStartShare ||
      !leaves_cpus_to_spin(training.workers * training.rank_count(), evidence.usable_cpus))
    return 0;
  const double most_ms =
      *training.worker_cpu_ms_per_image + training.loop_cpu_ms_per_image * evidence.usable_cpus;
  return std::max(evidence.cpus_busy - training.images_per_s * most_ms / 1e3, 0.0);
}

void add_training(const Result& result, const Training& training, Evidence& evidence) {
  evidence.is_too_brief = training.seconds < threshold::kShortestSeconds;
  evidence.images_per_s = training.images_per_s;
  evidence.consumer_busy = 1 - training.waiting_share;
  evidence.spinning_cpus = spinning_cpus_of(training, evidence);
  Evidence::Loop& loop = evidence.loop.emplace(loop_of(result, training));
  // A step may only queue its work, which the GPU then does while the loop waits.
  const double gpu_busy = training.uses_gpu ? evidence.least_gpu_busy.value_or(0) : 0;
  loop.demand = gpu_busy > 0 ? std::min(training.demand(), training.images_per_s / gpu_busy)
                             : training.demand();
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
    if (gpu.used && !gpu.is_shared) least = std::min(least.value_or(1), gpu.utilization);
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
  return result.diagnostic(role, pass.reader, pass.mount);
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
  evidence.has_no_images = pass.images == 0;
  evidence.decodes_groups = pass.frames_decoded.has_value();
  evidence.is_ours = !pass.is_users_loader();
  if (pass.is_users_loader() || pass.has_role(PassRole::pytorch)) {
    evidence.workers = {
        pass.threads_used,
        ratio(evidence.cpus_busy, std::min<double>(pass.threads_used, pass.usable_cpus))};
  }
  if (!pass.is_users_loader()) {
    evidence.decoders = decoders_of(pass, result.probe_of(pass.mount));
    evidence.decoders->locked_out = pass.lock_wait_share.value_or(0);
    evidence.decoders->fetcher_busy = pass.fetcher_busy.value_or(0);
    evidence.reads = reads_of(pass);
  }
  const Evidence::Storage storage{
      result.probe_of(pass.mount), ratio(operations_of(pass), pass.seconds),
      ratio(bytes_of(pass), pass.seconds), ratio(pass.files_opened, pass.seconds),
      ratio(pass.other_operations.value_or(0), pass.seconds)};
  evidence.refused_share = ratio(pass.refusals.value_or(0), pass.requests.value_or(0));
  evidence.accepted_per_s = storage.operations_per_s;
  evidence.mount = result.mount_of(pass.mount);
  evidence.probe = storage.probe;
  evidence.doubt = doubt_about_storage(result, pass, evidence.io_only, storage);
  if (!evidence.doubt) evidence.storage = storage;
  return evidence;
}

Evidence evidence_of(const Result& result, const Watched& watched) {
  Evidence evidence{.cpus_busy = watched.cpus_busy,
                    .usable_cpus = watched.usable_cpus,
                    .other_cpus = watched.other_cpus,
                    .throttled_share = watched.throttled_share};
  evidence.is_too_brief =
      watched.samples < threshold::kFewestSamples || watched.seconds < threshold::kShortestSeconds;
  Evidence::Threads& threads = evidence.threads.emplace(
      Evidence::Threads{watched.run_queue_wait.value_or(0), watched.waiting_for_io,
                        watched.waiting_in_metadata.value_or(0), watched.busy_threads.value_or(0)});
  if (watched.reads_are_visible)
    threads.read_bytes_per_s =
        watched.read_bytes_per_s.value_or(0) + watched.storage_bytes_per_s.value_or(0);
  evidence.least_gpu_busy = least_gpu_busy(watched);
  if (watched.outside_loop) evidence.outside_loop = &*watched.outside_loop;
  if (watched.training) add_training(result, *watched.training, evidence);
  if (watched.mounts.empty()) return evidence;
  const WatchedMount& mount = watched.mounts[0];
  threads.reads_in_flight = mount.in_flight.value_or(0) * mount.program_share.value_or(0);
  evidence.mount = result.mount_of(mount.mount);
  if (const Probe* probe = result.probe_of(mount.mount); probe != nullptr && !probe->cached)
    evidence.probe = probe;
  if (evidence.probe != nullptr && mount.is_counted)
    evidence.storage = {.probe = evidence.probe,
                        .operations_per_s = mount.operations_per_s.value_or(0),
                        .bytes_per_s = mount.bytes_per_s.value_or(0),
                        .others_share = 1 - mount.program_share.value_or(1)};
  return evidence;
}

}  // namespace feedbench

#include "diagnose/rules.h"

#include <array>

#include "feedbench/diagnose/thresholds.h"

namespace feedbench {
namespace {

using Ruling = std::optional<Figures>;

constexpr double kProbedOpensAtOnce = 128;

Ruling holds_if(bool holds, Figures figures = {}) {
  return holds ? Ruling(std::move(figures)) : std::nullopt;
}

bool is_throttled(const Evidence& seen) { return seen.throttled_share > threshold::kThrottled; }

bool is_seen_inside(const Evidence& seen) {
  return seen.loop && !seen.loop->training->steps.empty();
}

// What shows that a watched program waits for storage.
Figures sleepers(const Evidence& seen) {
  Figures figures;
  if (seen.storage) figures["mount_share"] = seen.storage->share();
  if (is_seen_inside(seen)) {
    figures["reading_share"] = seen.loop->blocked_in_reading;
  } else if (sleeps_on_storage(seen)) {
    figures["asleep"] = seen.threads->asleep_on_storage;
  } else {
    figures["in_flight"] = seen.threads->reads_in_flight;
  }
  return figures;
}

// Anything that is not known to lie on a disk of this machine may be a server's.
bool is_local(const Mount* mount) {
  constexpr std::array kLocal = {"ext2", "ext3",  "ext4", "xfs",   "btrfs",    "f2fs",  "zfs",
                                 "vfat", "exfat", "ntfs", "ntfs3", "squashfs", "erofs", "overlay"};
  return mount == nullptr || std::count(kLocal.begin(), kLocal.end(), mount->type) > 0;
}

// Whether the probe got more opens from many at once than from `at_once`. Unset if it cannot tell.
std::optional<bool> opens_scale_past(const Probe* probe, double at_once) {
  if (probe == nullptr || probe->open_ms.value_or(0) < threshold::kRoundTripMs) return std::nullopt;
  return probe->opens_per_s.value_or(0) >
         threshold::kScalesWithDepth * std::max(at_once, 1.0) * 1e3 / probe->open_ms.value_or(1);
}

bool sleeps_in_metadata(const Evidence& seen) {
  return seen.threads && sleeps_on_storage(seen) &&
         seen.threads->asleep_on_storage >= threshold::kSleepingThreads &&
         seen.threads->asleep_in_metadata >
             threshold::kSleepingInMetadata * seen.threads->asleep_on_storage;
}

Figures cpu_figures(const Evidence& seen) {
  Figures figures = {{"cpus_busy", seen.cpus_busy}, {"usable_cpus", seen.usable_cpus}};
  if (is_throttled(seen)) figures["quota"] = seen.usable_cpus;
  if (seen.decoders && seen.decoders->make_pixels)
    figures.insert({{"threads", seen.decoders->threads}, {"working", seen.decoders->working}});
  if (seen.loop) figures["full_cpus"] = std::ceil(seen.usable_cpus);
  if (seen.threads) figures["queued"] = seen.threads->queued_for_cpu;
  if (seen.io_only != nullptr && !seen.io_only->is_tiny() &&
      seen.io_only->images_per_s() >= threshold::kReadingHeadroom * seen.images_per_s.value_or(0))
    figures["io_only_images_per_s"] = seen.io_only->images_per_s();
  return figures;
}

Ruling no_image_came(const Evidence& seen) { return holds_if(seen.has_no_images); }

Ruling ran_too_briefly(const Evidence& seen) {
  return holds_if(seen.is_too_brief, {{"training", seen.loop.has_value()}});
}

Ruling consumer_is_fed(const Evidence& seen) {
  if (seen.consumer_busy < threshold::kFed) return {};
  return Figures{{"busy", seen.consumer_busy},
                 {"step_ms", seen.loop ? seen.loop->training->step_ms : Figure()}};
}

Ruling loop_is_fed_from_outside(const Evidence& seen) {
  const OutsideLoop* loop = seen.outside_loop;
  if (loop == nullptr) return {};
  return holds_if(loop->waiting_share ? 1 - *loop->waiting_share >= threshold::kFed
                                      : loop->resting_share >= threshold::kWorkersResting,
                  {{"waiting_share", loop->waiting_share}, {"resting_share", loop->resting_share}});
}

// A loop can wait for a batch while the GPU still works on the one before.
Ruling gpus_are_fed(const Evidence& seen) {
  return holds_if(
      seen.least_gpu_busy >= threshold::kFed && (!seen.loop || seen.loop->training->uses_gpu),
      {{"busy", seen.least_gpu_busy}});
}

Ruling epochs_start_slowly(const Evidence& seen) {
  if (!seen.loop) return {};
  const double share = seen.loop->training->epoch_start_share;
  return holds_if(share >= seen.loop->training->waiting_share / 2, {{"share", share}});
}

Ruling decoders_are_full(const Evidence& seen) {
  return holds_if(seen.decoders && seen.decoders->working >= threshold::kDecodersFull,
                  cpu_figures(seen));
}

Ruling threads_sleep_in_metadata(const Evidence& seen) {
  if (!sleeps_in_metadata(seen)) return {};
  // To a server, opening and closing are two round trips in three, whatever the limit is.
  return holds_if((seen.mount != nullptr && is_local(seen.mount)) ||
                      opens_scale_past(seen.probe, seen.threads->asleep_in_metadata) == false,
                  {{"asleep", seen.threads->asleep_on_storage},
                   {"in_metadata", seen.threads->asleep_in_metadata}});
}

Ruling more_depth_helps(const Evidence& seen) {
  if (!seen.storage || !seen.reads || seen.deeper == nullptr || seen.deeper->is_tiny() ||
      seen.deeper->images_per_s() < threshold::kDeeperGain * seen.images_per_s.value_or(0))
    return {};
  return Figures{{"read_ms", seen.reads->mean_ms},
                 {"in_flight", seen.reads->in_flight},
                 {"depth", seen.deeper->depth / ranks_of(*seen.deeper)},
                 {"images_per_s", seen.deeper->images_per_s()}};
}

// Refusals that come at any rate are not the limit.
Ruling store_refuses_requests(const Evidence& seen) {
  if (seen.refused_share < threshold::kRefusedShare || has_no_cpu_left(seen) ||
      (seen.decoders && seen.decoders->working >= threshold::kDecodersBusy) ||
      more_depth_helps(seen) ||
      (seen.probe != nullptr &&
       seen.accepted_per_s < threshold::kWellBelowProbe * seen.probe->iops))
    return {};
  return Figures{{"accepted_per_s", seen.accepted_per_s}, {"refused_share", seen.refused_share}};
}

// Only the ceiling of which the larger share is used.
template <Bottleneck kCeiling>
Ruling mount_is_at(const Evidence& seen) {
  // A watched mount's traffic is every program's, so this one must be seen to wait.
  if (!seen.storage || seen.storage->probe_is_too_high() ||
      (seen.threads && !may_wait_for_storage(seen)))
    return {};
  const Evidence::Storage& storage = *seen.storage;
  const Probe& probe = *storage.probe;
  // A ceiling that the probe never reached is none.
  const double bandwidth_share = probe.bandwidth_is_lower_bound ? 0 : storage.bandwidth_share();
  const double iops_share = probe.reached_iops() ? storage.iops_share() : 0;
  const double share = std::max(iops_share, bandwidth_share);
  const bool is_iops = kCeiling == Bottleneck::iops;
  // A pass of requests spends round trips on starting and ending.
  const bool is_there = seen.counts_requests()
                            ? share >= threshold::kHasRoom && !more_depth_helps(seen)
                            : share >= threshold::kAtCeiling;
  if (!is_there || share > threshold::kBeyondCeiling || is_iops != (iops_share >= bandwidth_share))
    return {};
  const double operations = storage.operations_per_s + storage.others_operations_per_s;
  const double others = is_iops && storage.others_operations_per_s > 0
                            ? ratio(storage.others_operations_per_s, operations)
                            : storage.others_share.value_or(0);
  return Figures{{"storage", is_local(seen.mount)     ? "disk"
                             : seen.mount->nfs        ? "nfs"
                             : seen.counts_requests() ? "store"
                                                      : "mount"},
                 {"used", is_iops ? operations : storage.bytes_per_s},
                 {"ceiling", is_iops ? probe.iops : probe.bytes_per_s},
                 {"others_share", when(others > 2 * threshold::kOthersByteShare, others)}};
}

bool starve_with_cpus_to_spare(const Evidence& seen) {
  return seen.decoders && seen.decoders->starved > threshold::kDecodersStarved &&
         !has_no_cpu_left(seen);
}

Ruling a_fetcher_is_full(const Evidence& seen) {
  if (!starve_with_cpus_to_spare(seen)) return {};
  const double busy = seen.decoders->fetcher_busy;
  return holds_if(busy >= threshold::kAtCeiling, {{"busy", busy}});
}

// Without CPUs to spare, it is a holder that has lost its CPU which keeps the others waiting.
Ruling the_lock_is_full(const Evidence& seen) {
  if (!seen.decoders || seen.decoders->locked_out < threshold::kLockedOut ||
      has_no_cpu_left(seen) || seen.decoders->threads > std::ceil(seen.usable_cpus))
    return {};
  return Figures{{"threads", seen.decoders->threads},
                 {"lock_wait_share", seen.decoders->locked_out}};
}

bool workers_mostly_wait(const Evidence& seen) {
  return seen.workers && seen.workers->cpu_share < threshold::kWorkersIdle;
}

Ruling more_workers_help(const Evidence& seen) {
  if (!workers_mostly_wait(seen) || seen.more_workers == nullptr) return {};
  const double rate = seen.more_workers->images_per_s();
  return holds_if(rate >= threshold::kDeeperGain * seen.images_per_s.value_or(0),
                  {{"workers", seen.more_workers->threads_used}, {"images_per_s", rate}});
}

Ruling opens_are_at_their_ceiling(const Evidence& seen) {
  if (!seen.storage || !seen.storage->opens_per_s) return {};
  const Probe* probe = seen.storage->probe;
  const double share = ratio(*seen.storage->opens_per_s, probe->opens_per_s.value_or(0));
  // With half of what its depth allows, or more, the probe has found no ceiling.
  if (opens_scale_past(probe, kProbedOpensAtOnce / (2 * threshold::kScalesWithDepth)) == true ||
      share < threshold::kAtOpenCeiling || share >= threshold::kBeyondCeiling ||
      (seen.reads && seen.reads->opening_share <= threshold::kOpeningShare))
    return {};
  return Figures{{"used", seen.storage->opens_per_s}, {"ceiling", probe->opens_per_s}};
}

Ruling few_readers_wait_on_a_mount_with_room(const Evidence& seen) {
  if (!seen.storage || seen.storage->probe_is_too_high() ||
      seen.storage->share() >= threshold::kHasRoom)
    return {};
  if (seen.threads && sleeps_on_storage(seen)) return sleepers(seen);
  const int knee = seen.storage->probe->knee_depth;
  if (!workers_mostly_wait(seen) || seen.workers->count >= knee) return {};
  return Figures{{"workers", seen.workers->count}, {"knee_depth", knee}};
}

// Without a count of its traffic, a mount is known to have room only if the probe's calls took as
// long as a server's, and more at once gave more.
Ruling few_readers_wait_on_a_mount_that_scales(const Evidence& seen) {
  if (seen.storage || seen.probe == nullptr || !seen.threads || !sleeps_on_storage(seen)) return {};
  const Probe& probe = *seen.probe;
  const double at_once = std::max(seen.threads->asleep_on_storage, 1.0);
  const bool reads_scale =
      probe.latency_ms_p50 >= threshold::kUncachedReadMs && !probe.depths.empty() &&
      probe.iops > threshold::kScalesWithDepth * at_once * probe.depths[0].iops;
  return holds_if(
      sleeps_in_metadata(seen) ? opens_scale_past(&probe, at_once) == true : reads_scale,
      sleepers(seen));
}

// A reader that supplies its own bytes reads on the decode threads, one read each.
Ruling reader_sleeps_in_supply(const Evidence& seen) {
  if (!seen.decoders || !seen.reads || !seen.reads->are_in_supply || has_no_cpu_left(seen))
    return {};
  const double share = ratio(seen.reads->in_flight, seen.decoders->threads);
  return holds_if(share >= threshold::kWorkersBlocked, {{"share", share}});
}

// Only one thread at a time can parse or inflate a stream.
Ruling the_parsers_are_full(const Evidence& seen) {
  return holds_if(starve_with_cpus_to_spare(seen) &&
                  seen.decoders->unpacking * seen.decoders->threads >= threshold::kAtCeiling);
}

// Only one thread at a time can decode a group.
Ruling groups_are_too_few(const Evidence& seen) {
  if (!seen.decodes_groups || !seen.decoders || has_no_cpu_left(seen) ||
      seen.decoders->working >= threshold::kDecodersBusy ||
      seen.decoders->starved > threshold::kDecodersStarved ||
      seen.decoders->working * seen.decoders->threads < threshold::kAtCeiling)
    return {};
  return Figures{{"threads", seen.decoders->threads}, {"working", seen.decoders->working}};
}

Ruling cpus_are_full(const Evidence& seen) {
  const bool at_decode_rate =
      seen.decode_only != nullptr &&
      seen.images_per_s >= threshold::kAtCeiling * seen.decode_only->images_per_s();
  const bool decoders_busy = seen.decoders && seen.decoders->working >= threshold::kDecodersBusy;
  const bool workers_full = seen.workers && seen.workers->cpu_share >= threshold::kAtCeiling;
  return holds_if(has_no_cpu_left(seen) || at_decode_rate || decoders_busy || workers_full,
                  cpu_figures(seen));
}

// A loader reads through the page cache, whose pages may split its reads as ordinary pages did the
// probe's.
Ruling page_cache_is_at_its_ceiling(const Evidence& seen) {
  if (!seen.storage || !seen.is_ours || seen.storage->probe_is_too_high()) return {};
  const Probe& probe = *seen.storage->probe;
  const double ceiling = probe.bytes_per_s_small_pages.value_or(probe.bytes_per_s);
  return holds_if(
      ceiling < threshold::kSmallPagesAgree * probe.bytes_per_s &&
          seen.storage->bytes_per_s >= threshold::kAtCeiling * ceiling &&
          seen.storage->share() <= threshold::kBeyondCeiling,
      {{"used", seen.storage->bytes_per_s}, {"ceiling", ceiling}, {"direct", probe.bytes_per_s}});
}

// It has met no ceiling, and cannot read further ahead.
Ruling reads_wait_on_a_store_with_room(const Evidence& seen) {
  if (!seen.counts_requests() || !seen.storage || !seen.reads || !seen.decoders ||
      seen.storage->share() > threshold::kBeyondCeiling ||
      std::max(seen.decoders->starved, seen.workers ? 1 - seen.workers->cpu_share : 0) <=
          threshold::kDecodersStarved)
    return {};
  return Figures{{"read_ms", seen.reads->mean_ms}, {"in_flight", seen.reads->in_flight}};
}

Ruling storage_limit_is_unknown(const Evidence& seen) {
  if (!seen.threads || !waits_for_storage(seen)) return {};
  Figures figures = sleepers(seen);
  figures["is_storage"] = !seen.storage && sleeps_on_storage(seen);
  return figures;
}

Ruling maps_are_serial(const Evidence& seen) {
  if (!seen.loop || seen.loop->training->traits.serial_maps.empty() ||
      seen.cpus_busy < threshold::kWorkersBusy * std::min(seen.usable_cpus - seen.other_cpus, 1.0))
    return {};
  return Figures{{"step", seen.loop->training->traits.serial_maps[0]}};
}

Ruling workers_wait_elsewhere(const Evidence& seen) {
  if (!seen.loop || seen.loop->most_blocked == nullptr || has_no_cpu_left(seen)) return {};
  const double share = seen.loop->blocked_elsewhere;
  return holds_if(share >= threshold::kWorkersBlocked,
                  {{"step", seen.loop->most_blocked->name}, {"share", share}});
}

Ruling loop_has_no_workers(const Evidence& seen) {
  return holds_if(seen.loop && seen.loop->workers_busy && seen.loop->training->workers == 0);
}

Ruling workers_are_full(const Evidence& seen) {
  if (!seen.loop || seen.loop->workers_busy < threshold::kWorkersBusy) return {};
  return Figures{{"workers", seen.loop->training->workers}, {"busy", seen.loop->workers_busy}};
}

Ruling workers_are_pinned(const Evidence& seen) {
  return holds_if(workers_are_full(seen) && seen.loop->workers_are_pinned);
}

Ruling workers_queue_for_cpus(const Evidence& seen) {
  if (!workers_are_full(seen)) return {};
  const double share = seen.loop->queued_for_cpu;
  const bool is_shared = seen.other_cpus >= threshold::kOthersCpuShare * seen.usable_cpus;
  return holds_if(share >= threshold::kWorkersQueued,
                  {{"share", share}, {"other_cpus", when(is_shared, seen.other_cpus)}});
}

Ruling neighbours_fill_the_cpus(const Evidence& seen) {
  return holds_if(seen.loop && shares_full_cpus(seen),
                  {{"cpus_busy", seen.cpus_busy}, {"other_cpus", seen.other_cpus}});
}

Ruling loop_waits_for_no_known_reason(const Evidence& seen) {
  if (!seen.loop) return {};
  return Figures{{"busy", seen.loop->workers_busy},
                 {"framework", seen.loop->training->traits.framework}};
}

Ruling loop_is_starved_from_outside(const Evidence& seen) {
  const OutsideLoop* loop = seen.outside_loop;
  if (loop == nullptr) return {};
  const bool is_at_work =
      loop->workers > 0
          ? loop->working_share >= threshold::kWorkersBusy
          : !loop->from_stacks || seen.cpus_busy + seen.threads->queued_for_cpu >=
                                      loop->waiting_share.value_or(1) * threshold::kWorkersBusy;
  return holds_if(is_at_work, {{"workers", when(loop->workers > 0, loop->workers)}});
}

Ruling loop_waits_from_outside(const Evidence& seen) {
  return holds_if(seen.outside_loop != nullptr);
}

Ruling readers_never_sleep(const Evidence& seen) {
  if (!seen.threads || seen.threads->sleepless_readers < threshold::kSleeplessReaders) return {};
  return Figures{{"threads", std::round(seen.threads->sleepless_readers)}};
}

Ruling reads_are_hidden(const Evidence& seen) {
  return holds_if(seen.threads && !seen.threads->read_bytes_per_s);
}

Ruling nothing_is_read(const Evidence& seen) {
  return holds_if(seen.threads && seen.threads->read_bytes_per_s < threshold::kIdleBytesPerSecond);
}

Ruling cpus_are_shared(const Evidence& seen) {
  const double queued = seen.threads ? seen.threads->queued_for_cpu : 0;
  return holds_if(
      queued > std::max(threshold::kQueuedThreads, threshold::kQueuedPerBusyCpu * seen.cpus_busy),
      {{"queued", queued}});
}

Ruling a_gpu_waits(const Evidence& seen) {
  return holds_if(seen.least_gpu_busy.value_or(1) < threshold::kAtCeiling,
                  {{"busy", seen.least_gpu_busy}});
}

Ruling threads_wait_for_neither(const Evidence& seen) { return holds_if(seen.threads.has_value()); }

template <Evidence::Doubt kDoubt>
Ruling is_in_doubt(const Evidence& seen) {
  return holds_if(seen.doubt == kDoubt);
}

Ruling ceiling_has_moved(const Evidence& seen) {
  if (seen.doubt != Evidence::Doubt::ceiling_moved) return {};
  return Figures{{"iops", seen.probe->iops},
                 {"iops_after", seen.probe->iops_after_passes.value_or(0)}};
}

Ruling probe_is_too_high(const Evidence& seen) {
  return holds_if(seen.storage->probe_is_too_high());
}

Ruling no_limit_is_reached(const Evidence& seen) {
  return Figures{{"iops_share", seen.storage->iops_share()},
                 {"bandwidth_share", seen.storage->bandwidth_share()}};
}

using Limit = Bottleneck;
using Doubt = Evidence::Doubt;

// docs/verdict.md lists them in this order.
constexpr auto kRules = std::to_array<Rule>({
    // 1. Without evidence, nothing can be said.
    {"no-images", Limit::unclear, no_image_came},
    {"too-brief", Limit::unclear, ran_too_briefly},
    // 2. A consumer that does not wait has no loading problem, however full anything else is.
    {"consumer-fed", Limit::accelerator, consumer_is_fed},
    {"outside-fed", Limit::accelerator, loop_is_fed_from_outside},
    {"gpus-fed", Limit::accelerator, gpus_are_fed},
    // 3. What is seen directly to take the time.
    {"slow-epoch-starts", Limit::latency, epochs_start_slowly},
    {"decoders-full", Limit::cpu, decoders_are_full},
    {"metadata-waits", Limit::metadata, threads_sleep_in_metadata},
    // 4. Ceilings, the store's and ours. At one, reads also wait, so these come before latency.
    {"store-throttles", Limit::iops, store_refuses_requests},
    {"iops-ceiling", Limit::iops, mount_is_at<Limit::iops>},
    {"bandwidth-ceiling", Limit::bandwidth, mount_is_at<Limit::bandwidth>},
    {"fetcher-full", Limit::cpu, a_fetcher_is_full},
    {"lock-full", Limit::cpu, the_lock_is_full},
    // 5. A change that was measured to help outweighs what is only inferred.
    {"depth-helps", Limit::latency, more_depth_helps},
    {"workers-help", Limit::latency, more_workers_help},
    // 6. Waiting for storage, as the probe explains it.
    {"opens-ceiling", Limit::metadata, opens_are_at_their_ceiling},
    {"mount-has-room", Limit::latency, few_readers_wait_on_a_mount_with_room},
    {"mount-scales", Limit::latency, few_readers_wait_on_a_mount_that_scales},
    {"reader-sleeps", Limit::latency, reader_sleeps_in_supply},
    // 7. CPUs that are busy, though not so full as to settle it alone.
    {"parsers-full", Limit::cpu, the_parsers_are_full},
    {"too-few-groups", Limit::cpu, groups_are_too_few},
    {"cpus-full", Limit::cpu, cpus_are_full},
    // 8. Waiting for storage, with no other explanation left.
    {"page-cache-ceiling", Limit::bandwidth, page_cache_is_at_its_ceiling},
    {"store-has-room", Limit::latency, reads_wait_on_a_store_with_room},
    {"storage-limit-unknown", Limit::unclear, storage_limit_is_unknown},
    // 9. The machine has room, so it is the DataLoader itself. The last takes every loop.
    {"serial-map", Limit::cpu, maps_are_serial},
    {"workers-wait-elsewhere", Limit::latency, workers_wait_elsewhere},
    {"no-workers", Limit::cpu, loop_has_no_workers},
    {"workers-pinned", Limit::cpu, workers_are_pinned},
    {"workers-queued", Limit::cpu, workers_queue_for_cpus},
    {"workers-full", Limit::cpu, workers_are_full},
    {"neighbours", Limit::cpu, neighbours_fill_the_cpus},
    {"loop-waits", Limit::unclear, loop_waits_for_no_known_reason},
    // 10. A program that is seen only from outside. The last takes every such program.
    {"outside-starved", Limit::cpu, loop_is_starved_from_outside},
    {"outside-waits", Limit::unclear, loop_waits_from_outside},
    {"readers-never-sleep", Limit::cpu, readers_never_sleep},
    {"reads-hidden", Limit::unclear, reads_are_hidden},
    {"nothing-read", Limit::unclear, nothing_is_read},
    {"cpus-shared", Limit::unclear, cpus_are_shared},
    {"gpu-waits", Limit::unclear, a_gpu_waits},
    {"waits-for-neither", Limit::unclear, threads_wait_for_neither},
    // 11. Why a pass shows no limit. One without a doubt has its storage, and the last takes it.
    {"trials-only", Limit::unclear, is_in_doubt<Doubt::trials_only>},
    {"read-from-memory", Limit::unclear, is_in_doubt<Doubt::from_memory>},
    {"warm-pass", Limit::unclear, is_in_doubt<Doubt::warm>},
    {"several-mounts", Limit::unclear, is_in_doubt<Doubt::several_mounts>},
    {"mount-shared", Limit::unclear, is_in_doubt<Doubt::mount_shared>},
    {"short-pass", Limit::unclear, is_in_doubt<Doubt::too_short>},
    {"not-probed", Limit::unclear, is_in_doubt<Doubt::not_probed>},
    {"probe-cached", Limit::unclear, is_in_doubt<Doubt::probe_cached>},
    {"ceiling-moved", Limit::unclear, ceiling_has_moved},
    {"probe-too-high", Limit::unclear, probe_is_too_high},
    {"no-limit-reached", Limit::unclear, no_limit_is_reached},
});

}  // namespace

std::span<const Rule> rules() { return kRules; }

bool has_no_cpu_left(const Evidence& seen) {
  if (seen.loop && seen.loop->training->workers == 0 &&
      !seen.loop->training->traits.is(Framework::tf_data) &&
      leaves_cpus_to_spin(1, seen.usable_cpus / seen.loop->training->rank_count()))
    return false;
  // A quota may be shared, so it counts alone only where a whole program is watched.
  return ratio(seen.cpus_busy - seen.spinning_cpus, seen.usable_cpus) >= threshold::kAtCeiling ||
         (is_throttled(seen) && seen.threads);
}

bool sleeps_on_storage(const Evidence& evidence) {
  if (const auto& loop = evidence.loop; loop && !loop->training->steps.empty()) {
    return !has_no_cpu_left(evidence) &&
           loop->blocked_in_reading >=
               std::max(threshold::kWorkersBlocked, loop->blocked_elsewhere);
  }
  return evidence.threads && !has_no_cpu_left(evidence) &&
         evidence.threads->asleep_on_storage >
             std::max(threshold::kSleepingThreads,
                      threshold::kSleepingPerBusyCpu * evidence.cpus_busy);
}

bool waits_for_storage(const Evidence& evidence) {
  return sleeps_on_storage(evidence) ||
         (!is_seen_inside(evidence) && evidence.threads && !has_no_cpu_left(evidence) &&
          evidence.threads->reads_in_flight >= threshold::kQueuedReads);
}

bool may_wait_for_storage(const Evidence& evidence) {
  return waits_for_storage(evidence) ||
         (evidence.loop && !has_no_cpu_left(evidence) &&
          std::max(evidence.loop->blocked_in_reading, evidence.threads->reads_in_flight) >=
              threshold::kWorkersRead);
}

bool shares_full_cpus(const Evidence& seen) {
  return seen.threads && seen.threads->queued_for_cpu >= threshold::kQueuedThreads &&
         seen.other_cpus >= threshold::kOthersCpuShare * seen.usable_cpus &&
         seen.cpus_busy + seen.other_cpus >= threshold::kAtCeiling * seen.usable_cpus;
}

Finding judge(const Evidence& evidence) {
  for (const Rule* rule = kRules.data();; ++rule) {
    Ruling figures = rule->test(evidence);
    if (!figures) continue;
    figures->insert({{"cpu_share", evidence.cpu_share()}, {"users_loader", !evidence.is_ours}});
    return {rule->bottleneck, {rule->id, std::move(*figures)}};
  }
}

}  // namespace feedbench

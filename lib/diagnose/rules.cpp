#include "diagnose/rules.h"

#include <fmt/format.h>

#include <array>

#include "feedbench/core/text.h"
#include "feedbench/diagnose/thresholds.h"

namespace feedbench {
namespace {

using Ruling = std::optional<Finding>;

constexpr double kProbedOpensAtOnce = 128;

bool is_throttled(const Evidence& seen) { return seen.throttled_share > threshold::kThrottled; }

Finding unclear(const std::string& why) {
  return {Bottleneck::unclear, "The limit is unclear: " + why};
}

// Ends a sentence.
std::string and_cpus(const Evidence& seen) {
  return fmt::format(", CPUs {} busy.", format_percent(seen.cpu_share()));
}

std::string sleepers(const Evidence& seen) {
  if (seen.loop)
    return fmt::format("the loader waits for reads {} of its time",
                       format_percent(seen.loop->blocked_in_reading));
  const Evidence::Threads threads = seen.threads.value_or(Evidence::Threads());
  if (!sleeps_on_storage(seen))
    return fmt::format("the program has {} reads in flight on average",
                       format_count(threads.reads_in_flight));
  return format_count(threads.asleep_on_storage) + " threads wait for storage on average";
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
  return probe->opens_per_s >
         threshold::kScalesWithDepth * std::max(at_once, 1.0) * 1e3 / probe->open_ms.value_or(1);
}

bool sleeps_in_metadata(const Evidence& seen) {
  return seen.threads && sleeps_on_storage(seen) &&
         seen.threads->asleep_on_storage >= threshold::kSleepingThreads &&
         seen.threads->asleep_in_metadata >
             threshold::kSleepingInMetadata * seen.threads->asleep_on_storage;
}

std::string taken_by_others(const Evidence::Storage& storage, bool of_operations) {
  const double share = of_operations && storage.others_operations_per_s > 0
                           ? ratio(storage.others_operations_per_s,
                                   storage.operations_per_s + storage.others_operations_per_s)
                           : storage.others_share.value_or(0);
  return share > 2 * threshold::kOthersByteShare
             ? fmt::format(", {} of that by other programs", format_percent(share))
             : "";
}

std::string count_of(int count, const char* thing) {
  return fmt::format("{} {}{}", count, thing, count == 1 ? "" : "s");
}

std::string reading_alone(const Evidence& seen) {
  if (seen.io_only == nullptr || seen.io_only->is_tiny() ||
      seen.io_only->images_per_s() < threshold::kReadingHeadroom * seen.images_per_s.value_or(0))
    return "";
  return fmt::format("; reading alone ran at {} images/s",
                     format_count(seen.io_only->images_per_s()));
}

Finding cpu_finding(const Evidence& seen) {
  if (is_throttled(seen)) {
    return {Bottleneck::cpu, fmt::format("Limited by a CPU quota of {} CPUs: {} of it used{}.",
                                         format_count(seen.usable_cpus),
                                         format_percent(seen.cpu_share()), reading_alone(seen))};
  }
  if (const auto& decoders = seen.decoders; decoders && decoders->make_pixels) {
    return {Bottleneck::cpu, fmt::format("Limited by the CPU: {} decode thread{} {} busy{}.",
                                         decoders->threads, decoders->threads == 1 ? "" : "s",
                                         format_percent(decoders->working), reading_alone(seen))};
  }
  if (seen.loop) {
    const int cpus = static_cast<int>(std::ceil(seen.usable_cpus));
    return {Bottleneck::cpu, cpus == 1   ? "Its one CPU is full."
                             : cpus == 2 ? "Both CPUs are full."
                                         : fmt::format("All {} CPUs are full.", cpus)};
  }
  const std::string queue = seen.threads ? fmt::format(", and {} more threads waiting for one",
                                                       format_count(seen.threads->queued_for_cpu))
                                         : "";
  return {Bottleneck::cpu,
          fmt::format("Limited by the CPU: {} of {} CPUs busy{}.", format_count(seen.cpus_busy),
                      format_count(seen.usable_cpus), queue)};
}

Ruling too_little_evidence(const Evidence& seen) {
  if (seen.too_little.empty()) return {};
  return unclear(seen.too_little);
}

Ruling consumer_is_fed(const Evidence& seen) {
  if (!seen.consumer_busy || *seen.consumer_busy < threshold::kFed) return {};
  if (seen.loop) {
    return Finding{Bottleneck::accelerator,
                   fmt::format("Its loader keeps up, and the step of {} ms is the limit{}",
                               format_count(seen.loop->training->step_ms), and_cpus(seen))};
  }
  return Finding{
      Bottleneck::accelerator,
      fmt::format("{} loader keeps up: the accelerator is {} busy, and the CPUs {}.",
                  seen.is_ours ? "feedbench's" : "Your", format_percent(*seen.consumer_busy),
                  format_percent(seen.cpu_share()))};
}

// A loop can wait for a batch while the GPU still works on the one before.
Ruling gpus_are_fed(const Evidence& seen) {
  if (!seen.least_gpu_busy || *seen.least_gpu_busy < threshold::kFed ||
      (seen.loop && !seen.loop->training->uses_gpu))
    return {};
  return Finding{Bottleneck::accelerator,
                 "The loader keeps up: no GPU of the program waits" + and_cpus(seen)};
}

Ruling epochs_start_slowly(const Evidence& seen) {
  if (!seen.loop || seen.loop->training->epoch_start_share < seen.loop->training->waiting_share / 2)
    return {};
  return Finding{Bottleneck::latency, "Most of the waiting is for workers to start."};
}

Ruling workers_wait_elsewhere(const Evidence& seen) {
  if (!seen.loop || seen.loop->most_blocked == nullptr || has_no_cpu_left(seen) ||
      seen.loop->blocked_elsewhere < threshold::kWorkersBlocked)
    return {};
  return Finding{
      Bottleneck::latency,
      fmt::format(
          "Limited by waiting in {}: the loader sleeps {} of its time, and not for its files{}",
          seen.loop->most_blocked->name, format_percent(seen.loop->blocked_elsewhere),
          and_cpus(seen))};
}

Ruling workers_are_full(const Evidence& seen) {
  if (!seen.loop || !seen.loop->workers_busy) return {};
  const Training& training = *seen.loop->training;
  if (training.workers == 0)
    return Finding{
        Bottleneck::cpu,
        "The loader has no workers, so the loop makes each batch itself" + and_cpus(seen)};
  if (*seen.loop->workers_busy < threshold::kWorkersBusy) return {};
  if (seen.loop->workers_are_pinned)
    return Finding{Bottleneck::cpu,
                   "The workers fill the CPUs that they may run on" + and_cpus(seen)};
  if (seen.loop->queued_for_cpu >= threshold::kWorkersQueued) {
    return Finding{
        Bottleneck::cpu,
        fmt::format(
            "The workers wait for a CPU {} of their time: other programs share the machine.",
            format_percent(seen.loop->queued_for_cpu))};
  }
  return Finding{Bottleneck::cpu,
                 fmt::format("Limited by the CPU time of its {}{}",
                             count_of(training.workers, "worker"), and_cpus(seen))};
}

Ruling loop_waits_for_no_known_reason(const Evidence& seen) {
  if (!seen.loop) return {};
  if (!seen.loop->workers_busy)
    return unclear("the loader's work could not be timed" + and_cpus(seen));
  return unclear(
      fmt::format("the workers are only {} busy. The time may go to the sampler, to handing "
                  "batches over or to pinning them, or a few batches may be very slow.",
                  format_percent(*seen.loop->workers_busy)));
}

Ruling decoders_are_full(const Evidence& seen) {
  if (!seen.decoders || seen.decoders->working < threshold::kDecodersFull) return {};
  return cpu_finding(seen);
}

Ruling threads_sleep_in_metadata(const Evidence& seen) {
  if (!seen.threads || !sleeps_in_metadata(seen)) return {};
  // To a server, opening and closing are two round trips in three, whatever the limit is.
  if ((seen.mount == nullptr || !is_local(seen.mount)) &&
      opens_scale_past(seen.probe, seen.threads->asleep_in_metadata) != false)
    return {};
  return Finding{Bottleneck::metadata,
                 fmt::format("Limited by opening and listing files: {} threads wait for storage on "
                             "average, {} of them in open, stat or close{}",
                             format_count(seen.threads->asleep_on_storage),
                             format_count(seen.threads->asleep_in_metadata), and_cpus(seen))};
}

Ruling more_depth_helps(const Evidence& seen) {
  if (!seen.storage || !seen.reads || seen.deeper == nullptr || seen.deeper->is_tiny() ||
      seen.deeper->images_per_s() < threshold::kDeeperGain * seen.images_per_s.value_or(0))
    return {};
  return Finding{Bottleneck::latency,
                 fmt::format("Limited by latency: each read takes {} ms and only {} are in flight; "
                             "a depth of {} measured {} images/s.",
                             format_count(seen.reads->mean_ms), format_count(seen.reads->in_flight),
                             seen.deeper->depth / ranks_of(*seen.deeper),
                             format_count(seen.deeper->images_per_s()))};
}

// Refusals that come at any rate are not the limit.
Ruling store_refuses_requests(const Evidence& seen) {
  if (seen.refused_share < threshold::kRefusedShare || has_no_cpu_left(seen) ||
      (seen.decoders && seen.decoders->working >= threshold::kDecodersBusy) ||
      more_depth_helps(seen) ||
      (seen.probe != nullptr &&
       seen.accepted_per_s < threshold::kWellBelowProbe * seen.probe->iops))
    return {};
  return Finding{Bottleneck::iops, fmt::format("Limited by the store, which throttles: it took {} "
                                               "requests/s, and refused {} of those sent{}",
                                               format_count(seen.accepted_per_s),
                                               format_percent(seen.refused_share), and_cpus(seen))};
}

Ruling mount_is_at_a_ceiling(const Evidence& seen) {
  // A watched mount's traffic is every program's, so this one must be seen to wait.
  if (!seen.storage || (seen.threads && !waits_for_storage(seen))) return {};
  const Evidence::Storage& storage = *seen.storage;
  const Probe& probe = *storage.probe;
  // A ceiling that the probe never reached is none.
  const double bandwidth_share =
      probe.bandwidth_is_lower_bound || storage.probe_is_too_high() ? 0 : storage.bandwidth_share();
  const double iops_share =
      probe.reached_iops() && !storage.probe_is_too_high() ? storage.iops_share() : 0;
  const double share = std::max(iops_share, bandwidth_share);
  // A pass over an object store spends round trips on starting and ending.
  const bool is_there = seen.is_object_store()
                            ? share >= threshold::kHasRoom && !more_depth_helps(seen)
                            : share >= threshold::kAtCeiling;
  if (!is_there || share > threshold::kBeyondCeiling) return {};
  const char* what = is_local(seen.mount)     ? "disk"
                     : seen.mount->nfs        ? "NFS"
                     : seen.is_object_store() ? "the store's"
                                              : "the mount's";
  if (iops_share >= bandwidth_share) {
    return Finding{
        Bottleneck::iops,
        fmt::format("Limited by {} {}: {} of {} used{}{}", what,
                    seen.is_object_store() ? "requests/s" : "IOPS",
                    format_count(storage.operations_per_s + storage.others_operations_per_s),
                    format_count(probe.iops), taken_by_others(storage, true), and_cpus(seen))};
  }
  return Finding{Bottleneck::bandwidth,
                 fmt::format("Limited by {} bandwidth: {}/s of {}/s used{}{}", what,
                             format_bytes(storage.bytes_per_s), format_bytes(probe.bytes_per_s),
                             taken_by_others(storage, false), and_cpus(seen))};
}

Ruling more_workers_help(const Evidence& seen) {
  if (!seen.workers || seen.workers->cpu_share >= threshold::kWorkersIdle ||
      seen.more_workers == nullptr ||
      seen.more_workers->images_per_s() < threshold::kDeeperGain * seen.images_per_s.value_or(0))
    return {};
  return Finding{
      Bottleneck::latency,
      fmt::format(
          "Limited by latency: the loader mostly waits, and {} workers measured {} images/s{}",
          seen.more_workers->threads_used, format_count(seen.more_workers->images_per_s()),
          and_cpus(seen))};
}

Ruling opens_are_at_their_ceiling(const Evidence& seen) {
  if (!seen.storage || !seen.storage->opens_per_s) return {};
  const double opens_per_s = *seen.storage->opens_per_s;
  const double ceiling = seen.storage->probe->opens_per_s;
  const double share = ratio(opens_per_s, ceiling);
  // With half of what its depth allows, or more, the probe has found no ceiling.
  if (opens_scale_past(seen.storage->probe,
                       kProbedOpensAtOnce / (2 * threshold::kScalesWithDepth)) == true)
    return {};
  if (share < threshold::kAtOpenCeiling || share >= threshold::kBeyondCeiling ||
      (seen.reads && seen.reads->opening_share <= threshold::kOpeningShare))
    return {};
  return Finding{Bottleneck::metadata,
                 fmt::format("Limited by opening files: {} of {} opens/s used, at any depth{}",
                             format_count(opens_per_s), format_count(ceiling), and_cpus(seen))};
}

Ruling few_readers_wait_on_a_mount_with_room(const Evidence& seen) {
  if (!seen.storage || seen.storage->probe_is_too_high() ||
      seen.storage->share() >= threshold::kHasRoom)
    return {};
  if (seen.threads && sleeps_on_storage(seen)) {
    return Finding{
        Bottleneck::latency,
        fmt::format("Limited by latency: {}, while the mount is only {} used{}", sleepers(seen),
                    format_percent(seen.storage->share()), and_cpus(seen))};
  }
  const int knee = seen.storage->probe->knee_depth;
  if (!seen.workers || seen.workers->cpu_share >= threshold::kWorkersIdle ||
      seen.workers->count >= knee)
    return {};
  return Finding{
      Bottleneck::latency,
      fmt::format(
          "Limited by latency: {} workers wait for one read each, and the mount takes {} at once{}",
          seen.workers->count, knee, and_cpus(seen))};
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
  if (sleeps_in_metadata(seen) ? opens_scale_past(&probe, at_once) != true : !reads_scale)
    return {};
  return Finding{
      Bottleneck::latency,
      fmt::format("Limited by latency: {}, and the mount served more at once to the probe{}",
                  sleepers(seen), and_cpus(seen))};
}

// A reader that supplies its own bytes reads on the decode threads, one read each.
Ruling reader_sleeps_in_supply(const Evidence& seen) {
  if (!seen.decoders || !seen.reads || !seen.reads->are_in_supply || has_no_cpu_left(seen))
    return {};
  const double share = ratio(seen.reads->in_flight, seen.decoders->threads);
  if (share < threshold::kWorkersBlocked) return {};
  return Finding{Bottleneck::latency, fmt::format("Limited by the reader's own I/O: the decode "
                                                  "threads sleep in its supply {} of their time{}",
                                                  format_percent(share), and_cpus(seen))};
}

Finding limited_by_ourselves(const Evidence& seen, const std::string& why) {
  return {Bottleneck::cpu, "Limited by feedbench itself: " + why + and_cpus(seen)};
}

Ruling a_fetcher_is_full(const Evidence& seen) {
  if (!seen.decoders || seen.decoders->fetcher_busy < threshold::kAtCeiling ||
      seen.decoders->starved <= threshold::kDecodersStarved || has_no_cpu_left(seen))
    return {};
  return limited_by_ourselves(
      seen, fmt::format("a thread that fetches is {} busy, and the decode threads wait for it",
                        format_percent(seen.decoders->fetcher_busy)));
}

// Without CPUs to spare, it is a holder that has lost its CPU which keeps the others waiting.
Ruling the_lock_is_full(const Evidence& seen) {
  if (!seen.decoders || seen.decoders->locked_out < threshold::kLockedOut ||
      has_no_cpu_left(seen) || seen.decoders->threads > std::ceil(seen.usable_cpus))
    return {};
  return limited_by_ourselves(
      seen, fmt::format("its {} decode threads wait for their shared lock {} of the time",
                        seen.decoders->threads, format_percent(seen.decoders->locked_out)));
}

// Only one thread at a time can parse or inflate a stream.
Ruling the_parsers_are_full(const Evidence& seen) {
  if (!seen.decoders || seen.decoders->unpacking * seen.decoders->threads < threshold::kAtCeiling ||
      seen.decoders->starved <= threshold::kDecodersStarved || has_no_cpu_left(seen))
    return {};
  return limited_by_ourselves(
      seen,
      "one thread unpacks each shard, and the shards are so few or large that the others wait");
}

// Only one thread at a time can decode a keyframe group.
Ruling keyframe_groups_are_too_few(const Evidence& seen) {
  if (!seen.decodes_video || !seen.decoders || has_no_cpu_left(seen) ||
      seen.decoders->working >= threshold::kDecodersBusy ||
      seen.decoders->starved > threshold::kDecodersStarved ||
      seen.decoders->working * seen.decoders->threads < threshold::kAtCeiling)
    return {};
  return Finding{
      Bottleneck::cpu,
      fmt::format(
          "Limited by the CPU: one thread decodes each keyframe group, and the groups are so "
          "few or long that {} threads were only {} busy.",
          seen.decoders->threads, format_percent(seen.decoders->working))};
}

Ruling cpus_are_full(const Evidence& seen) {
  const bool at_decode_rate =
      seen.decode_only != nullptr &&
      seen.images_per_s >= threshold::kAtCeiling * seen.decode_only->images_per_s();
  const bool decoders_busy = seen.decoders && seen.decoders->working >= threshold::kDecodersBusy;
  const bool workers_full = seen.workers && seen.workers->cpu_share >= threshold::kAtCeiling;
  if (has_no_cpu_left(seen) || at_decode_rate || decoders_busy || workers_full)
    return cpu_finding(seen);
  return {};
}

// It has met no ceiling, and cannot read further ahead.
Ruling reads_wait_on_a_store_with_room(const Evidence& seen) {
  if (!seen.is_object_store() || !seen.storage || !seen.reads || !seen.decoders ||
      seen.storage->share() > threshold::kBeyondCeiling ||
      std::max(seen.decoders->starved, seen.workers ? 1 - seen.workers->cpu_share : 0) <=
          threshold::kDecodersStarved)
    return {};
  return Finding{Bottleneck::latency,
                 fmt::format("Limited by latency: each read takes {} ms and {} are in flight, and "
                             "the store has room{}",
                             format_count(seen.reads->mean_ms), format_count(seen.reads->in_flight),
                             and_cpus(seen))};
}

Ruling storage_limit_is_unknown(const Evidence& seen) {
  if (!seen.threads || !waits_for_storage(seen)) return {};
  const std::string ending = and_cpus(seen) + " Run 'feedbench run' on the data.";
  if (!seen.storage && !sleeps_on_storage(seen)) return unclear(sleepers(seen) + ending);
  if (!seen.storage)
    return Finding{
        Bottleneck::unclear,
        "Storage is the limit, but which of its limits is unclear: " + sleepers(seen) + ending};
  return unclear(fmt::format("{}, and the mount is {} used{}", sleepers(seen),
                             format_percent(seen.storage->share()), ending));
}

Ruling readers_never_sleep(const Evidence& seen) {
  if (!seen.threads || seen.threads->sleepless_readers < threshold::kSleeplessReaders) return {};
  return Finding{
      Bottleneck::cpu,
      fmt::format("Limited by the CPU: the {} threads that read files hardly ever sleep{}",
                  format_count(std::round(seen.threads->sleepless_readers)), and_cpus(seen))};
}

Ruling nothing_is_read(const Evidence& seen) {
  if (seen.threads && !seen.threads->read_bytes_per_s)
    return unclear("the reads and files of another user's process cannot be seen" + and_cpus(seen) +
                   " Watch it as that user, or as root.");
  if (!seen.threads || seen.threads->read_bytes_per_s >= threshold::kIdleBytesPerSecond) return {};
  return unclear("the program read almost nothing" + and_cpus(seen));
}

Ruling cpus_are_shared(const Evidence& seen) {
  if (!seen.threads ||
      seen.threads->queued_for_cpu <=
          std::max(threshold::kQueuedThreads, threshold::kQueuedPerBusyCpu * seen.cpus_busy))
    return {};
  return unclear(
      fmt::format("{} threads wait for a CPU on average, though the program keeps only {} of them "
                  "busy. Watch it with no other program running.",
                  format_count(seen.threads->queued_for_cpu), format_percent(seen.cpu_share())));
}

Ruling a_gpu_waits(const Evidence& seen) {
  if (!seen.least_gpu_busy || *seen.least_gpu_busy >= threshold::kAtCeiling) return {};
  return unclear("a GPU waits, though no thread waits for storage or for a CPU" + and_cpus(seen));
}

Ruling threads_wait_for_neither(const Evidence& seen) {
  if (!seen.threads) return {};
  return unclear("its threads wait neither for storage nor for a CPU" + and_cpus(seen) +
                 " From outside, a training step looks like a wait for input from a pipe or a "
                 "socket. Start a PyTorch program under 'feedbench watch --' to see inside.");
}

// In the order in which they are tried.
constexpr std::array kRules = {
    too_little_evidence,
    consumer_is_fed,
    gpus_are_fed,
    epochs_start_slowly,
    decoders_are_full,
    threads_sleep_in_metadata,
    store_refuses_requests,
    mount_is_at_a_ceiling,
    a_fetcher_is_full,
    the_lock_is_full,
    more_depth_helps,
    more_workers_help,
    opens_are_at_their_ceiling,
    few_readers_wait_on_a_mount_with_room,
    few_readers_wait_on_a_mount_that_scales,
    reader_sleeps_in_supply,
    the_parsers_are_full,
    keyframe_groups_are_too_few,
    cpus_are_full,
    reads_wait_on_a_store_with_room,
    storage_limit_is_unknown,
    workers_wait_elsewhere,
    workers_are_full,
    loop_waits_for_no_known_reason,
    readers_never_sleep,
    nothing_is_read,
    cpus_are_shared,
    a_gpu_waits,
    threads_wait_for_neither,
};

}  // namespace

bool has_no_cpu_left(const Evidence& seen) {
  if (seen.loop && seen.loop->training->workers == 0 &&
      leaves_cpus_to_spin(1, seen.usable_cpus / seen.loop->training->rank_count()))
    return false;
  // A quota may be shared, so it counts alone only where a whole program is watched.
  return seen.cpu_share() >= threshold::kAtCeiling || (is_throttled(seen) && seen.threads);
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
  const bool is_seen_inside = evidence.loop && !evidence.loop->training->steps.empty();
  return sleeps_on_storage(evidence) ||
         (!is_seen_inside && evidence.threads && !has_no_cpu_left(evidence) &&
          evidence.threads->reads_in_flight >= threshold::kQueuedReads);
}

Finding judge(const Evidence& evidence) {
  for (const auto rule : kRules) {
    if (Ruling finding = rule(evidence)) return std::move(*finding);
  }
  if (!evidence.storage) return unclear(evidence.why_no_storage);
  if (evidence.storage->probe_is_too_high())
    return unclear(
        "the data's files are much slower than those that the probe wrote, so the ceilings for the "
        "data are unknown" +
        and_cpus(evidence));
  return unclear(fmt::format(
      "{} of the IOPS and {} of the bandwidth were used{} {}",
      format_percent(evidence.storage->iops_share()),
      format_percent(evidence.storage->bandwidth_share()), and_cpus(evidence),
      evidence.is_ours ? "Run with more --seconds on a quiet machine, or look at --trace."
                       : "Run for longer on a quiet machine."));
}

}  // namespace feedbench

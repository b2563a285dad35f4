#pragma once

#include "feedbench/result/result.h"

namespace feedbench {

/// What is known of one stretch of loading, whether we ran it or watched it. What could not be seen
/// is unset, and a rule that needs it does not apply. It points into a Result.
struct Evidence {
  /// Our own decode threads, as shares of their time.
  struct Decoders {
    int threads = 0;
    double working = 0;
    double unpacking = 0;
    double starved = 0;
    bool make_pixels = true;
    double locked_out = 0;    ///< Waiting for the lock that they share.
    double fetcher_busy = 0;  ///< Of the time of the busiest thread that fetches for them.
  };

  /// Our own reads, from their start to their last byte.
  struct Reads {
    double in_flight = 0;
    double mean_ms = 0;
    double opening_share = 0;
    bool are_in_supply = false;  ///< In Reader::supply.
  };

  /// Another loader's workers, which wait for one read each.
  struct Workers {
    int count = 0;
    double cpu_share = 0;  ///< Of the CPUs that so many could use.
  };

  /// Mean numbers of threads, from samples of a process tree.
  struct Threads {
    double queued_for_cpu = 0;
    double asleep_on_storage = 0;
    double asleep_in_metadata = 0;
    double sleepless_readers = 0;
    std::optional<double> read_bytes_per_s;
    double reads_in_flight = 0;  ///< By the mount's queue.
  };

  /// A training loop and its loader's workers, seen from inside. Shares are of the time that the
  /// workers spend on making batches.
  struct Loop {
    const Training* training = nullptr;
    std::optional<double> workers_busy;  ///< Of all their time.
    double blocked_in_reading = 0;
    double blocked_elsewhere = 0;
    double queued_for_cpu = 0;
    const SampleStep* most_blocked = nullptr;  ///< Of the steps that do not read.
    double demand = 0;  ///< The rate if it never waited, and its GPUs were never idle.
    bool workers_are_pinned = false;  ///< To fewer CPUs than they could use.
  };

  /// What a mount delivered, beside its ceilings.
  struct Storage {
    const Probe* probe = nullptr;
    double operations_per_s = 0;
    double bytes_per_s = 0;
    std::optional<double> opens_per_s;
    double others_operations_per_s = 0;  ///< Besides the above.
    std::optional<double> others_share;  ///< Of the bytes above, where those are every program's.

    /// Whether a cache may have answered the probe, and not the data.
    bool probe_is_too_high() const;
    double iops_share() const {
      return ratio(operations_per_s + others_operations_per_s, probe->iops);
    }
    double bandwidth_share() const { return ratio(bytes_per_s, probe->bytes_per_s); }
    double share() const { return std::max(iops_share(), bandwidth_share()); }
  };

  /// Why a pass cannot be set beside its mount's ceilings.
  enum class Doubt : std::uint8_t {
    trials_only,
    from_memory,
    warm,
    several_mounts,
    too_short,
    not_probed,
    probe_cached,
    mount_shared,
    ceiling_moved
  };

  bool has_no_images = false;
  bool is_too_brief = false;  ///< Of a watched program.
  std::optional<double> images_per_s;
  std::optional<double> consumer_busy;

  double cpus_busy = 0;
  double usable_cpus = 0;
  double spinning_cpus =
      0;  ///< Of `cpus_busy`, those that only wait for the loop's next operation.
  double other_cpus = 0;
  double throttled_share = 0;
  std::optional<Decoders> decoders;
  std::optional<Reads> reads;
  std::optional<Workers> workers;
  std::optional<Threads> threads;
  std::optional<Loop> loop;
  const OutsideLoop* outside_loop = nullptr;
  std::optional<double> least_gpu_busy;  ///< Of those that the program has to itself.

  std::optional<Storage> storage;
  const Mount* mount = nullptr;
  const Probe* probe = nullptr;  ///< Of that mount, also where its traffic is unknown.
  std::optional<Doubt> doubt;    ///< Why `storage` is unset.

  // The same data, loaded in another way. Null if that was not tried.
  const Pass* io_only = nullptr;
  const Pass* decode_only = nullptr;
  const Pass* deeper = nullptr;
  const Pass* more_workers = nullptr;

  bool decodes_groups = false;
  bool is_ours = false;  ///< Whether the loader is feedbench's, under `run`.
  // Of requests, where they are counted.
  double refused_share = 0;
  double accepted_per_s = 0;

  bool counts_requests() const { return mount != nullptr && mount->capabilities.counts_requests; }
  double cpu_share() const { return std::min(ratio(cpus_busy, usable_cpus), 1.0); }
};

Evidence evidence_of(const Result& result, const Pass& pass);
Evidence evidence_of(const Result& result, const Watched& watched);

/// `value` as a figure that is known only if `holds`.
inline Figure when(bool holds, const Figure& value) { return holds ? value : Figure(); }

/// The pass with that role on the same reader and mount; null if there is none.
const Pass* diagnostic_of(const Result& result, const Pass& pass, PassRole role);

/// Storage's reads in a pass: the device's or the server's count, or else the loader's own.
inline double operations_of(const Pass& pass) {
  return pass.storage_operations.value_or(static_cast<double>(pass.files_opened));
}
inline double bytes_of(const Pass& pass) {
  return pass.storage_bytes.value_or(static_cast<double>(pass.bytes_read));
}

/// Whether the pass read data that lies on several mounts.
bool mixes_mounts(const Result& result, const Pass& pass);

/// Ranks share a pass's threads and depth.
inline int ranks_of(const Pass& pass) {
  return pass.ranks.empty() ? 1 : static_cast<int>(pass.ranks.size());
}

/// Images per second that the emulated accelerators would take; unset without any.
std::optional<double> demand_of(const Pass& pass);

/// Whether so few threads load that the CPUs can look full only because libraries' threads spin.
inline bool leaves_cpus_to_spin(int loading_threads, double usable_cpus) {
  return loading_threads + 1 <= usable_cpus;
}

inline bool is_at_a_ceiling(Bottleneck limit) {
  return limit == Bottleneck::iops || limit == Bottleneck::bandwidth ||
         limit == Bottleneck::metadata;
}

/// Whether the passes were meant to be cold.
inline bool asks_for_cold(const Result& result) {
  return find_named<CacheState>(result.settings.cache) == CacheState::cold;
}

}  // namespace feedbench

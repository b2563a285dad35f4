#pragma once

#include <map>
#include <optional>
#include <string>

#include "feedbench/host/mount.h"

namespace feedbench {

/// A block device's running totals, for all processes.
struct DiskCounters {
  double reads = 0;
  double read_bytes = 0;
  double read_ms = 0;
  double writes = 0;
  double written_bytes = 0;
  bool has_times = true;  ///< A cgroup's counters lack `read_ms`.
};

/// An NFS mount's running totals, for all processes.
struct NfsCounters {
  double server_bytes = 0;
  std::map<std::string, double> calls;  ///< By kind, such as "READ".
  double round_trip_ms = 0;             ///< Summed over all calls.
  double total_ms = 0;                  ///< The same, with the time in the client's queue.

  double all_calls() const;
};

struct StorageCounters {
  std::optional<DiskCounters> disk;
  std::optional<NfsCounters> nfs;
};

/// `root` prefixes /proc, for saved trees.
StorageCounters read_storage_counters(const MountInfo& mount, const std::string& root = "");

/// What happened between two readings.
StorageCounters operator-(StorageCounters after, const StorageCounters& before);

/// Whether a device's counters stood still while a process fetched `process_bytes` from it, as with
/// iostats off, or NVMe multipath on older kernels.
inline bool is_dead(const StorageCounters& change, std::optional<double> process_bytes) {
  return change.disk && change.disk->reads == 0 && change.disk->read_bytes == 0 &&
         process_bytes > 0;
}

/// What all programs have taken of these CPUs, whose numbers are in order.
double busy_seconds_of(const std::vector<int>& cpus);

/// This process, and the CPUs that it may use.
struct ProcessCounters {
  double cpu_seconds = 0;
  /// Of all programs on those CPUs, and stolen by the hypervisor.
  double machine_busy_seconds = 0;
  double throttled_seconds = 0;
  std::optional<double> storage_bytes;  ///< Unset on a kernel without /proc/self/io.
  double called_bytes = 0;              ///< What its read calls returned, from a cache or not.
  double written_bytes = 0;             ///< For storage, whether they have reached it or not.
};

/// With `with_children`, CPU time and bytes include those of all descendants, living or waited for.
ProcessCounters read_process_counters(bool with_children = false);

/// What a pass can prove about the page cache.
struct CacheEvidence {
  std::string label;  ///< "cold", "warm", "mixed" or "unproven".
  std::optional<double> storage_bytes;
};

/// Compares the bytes that storage delivered with those that a cold pass must have fetched.
CacheEvidence judge_cache(Backing backing, std::optional<double> process_bytes,
                          const StorageCounters& change, double expected_bytes);

}  // namespace feedbench

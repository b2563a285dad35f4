#pragma once

#include "feedbench/core/team.h"
#include "feedbench/host/counters.h"

namespace feedbench {

/// Reads the kernel's counters before and after a pass, and writes what they show into it.
class PassCounters {
 public:
  /// `mount` is null for a pass that reads from memory.
  PassCounters(const MountInfo* mount, bool with_children);

  /// `page_bytes` is what a cold pass must have fetched from a block device. The Pass has its time
  /// and `bytes_read` already. Ranks call it together.
  void record(Pass& pass, double page_bytes, Team& team) const;

  /// What a reader that does its own I/O has read for samples of `encoded_bytes`: less if it
  /// inflates them, and as much if it maps its files.
  double bytes_read_for(double encoded_bytes) const;

 private:
  const MountInfo* mount_;
  bool with_children_;
  StorageCounters storage_;
  ProcessCounters process_;
};

/// The sum of `value` over the ranks on this host.
double sum_on_host(Team& team, double value);

/// The CPUs that fall to this rank.
double cpus_of_rank(Team& team);

}  // namespace feedbench

#pragma once

#include <map>
#include <set>

#include "feedbench/core/cgroup.h"
#include "feedbench/host/counters.h"
#include "feedbench/host/processes.h"
#include "watch/nvml.h"

namespace feedbench {

/// A process tree at one instant. Times and bytes are running totals.
struct TreeSample {
  Instant at;
  int processes = 0;
  ProcessUsage usage;
  double run_queue_seconds = 0;
  double throttled_seconds = 0;
  int waiting_for_io = 0;
  int waiting_in_metadata = 0;
  int busy_readers = 0;  ///< Threads that read and hardly slept since the sample before.
  bool has_data_open = false;
  std::map<std::string, StorageCounters> storage;  ///< By mount label.
  std::vector<std::optional<double>> gpu_utilization;
};

class TreeSampler {
 public:
  explicit TreeSampler(int root) : root_(root), cgroup_("", std::to_string(root)) {}

  TreeSample sample();
  /// Makes the next sample look for new processes.
  void expect_new_processes() { listed_ = {}; }

  /// The mounts on which the tree had files open, and some of the folders that those were in.
  const std::vector<MountInfo>& mounts() const { return mounts_; }
  const std::set<std::string>& folders(const std::string& label) { return folders_[label]; }
  double usable_cpus() const;

  const std::vector<std::string>& gpu_names() const { return nvml_.names(); }
  /// Whether a process of the tree was seen on it. Unset where process ids cannot tell.
  std::optional<bool> uses_gpu(std::size_t gpu) const;

 private:
  struct ThreadTotals {
    ThreadInfo::Schedule schedule;
    double read_bytes = 0;
  };

  ThreadTotals sample_thread(const ThreadInfo& thread, TreeSample& sample);
  void find_gpu_users();
  void find_open_files(int pid, TreeSample& sample);

  int root_;
  Cgroup cgroup_;
  Nvml nvml_;
  std::set<std::size_t> our_gpus_;
  std::set<std::size_t> others_gpus_;
  Instant previous_ = Clock::now();
  Instant listed_;
  std::vector<int> tree_;
  std::map<int, ThreadTotals> threads_;
  double run_queue_seconds_ = 0;
  bool seen_data_ = false;
  std::set<int> cpus_;
  std::vector<MountInfo> mounts_;
  std::map<int, std::string> label_of_mount_id_;
  std::map<std::string, std::set<std::string>> folders_;
};

}  // namespace feedbench

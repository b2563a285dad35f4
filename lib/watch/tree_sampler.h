#pragma once

#include <map>
#include <set>

#include "feedbench/core/cgroup.h"
#include "feedbench/host/counters.h"
#include "feedbench/host/processes.h"
#include "watch/gpu_sampler.h"

namespace feedbench {

/// A process tree at one instant. All amounts are running totals, so that samples can be left out
/// without a loss. What a sample sees stands for the time since the one before.
struct TreeSample {
  struct Mount {
    StorageCounters counters;
    double data_open_seconds = 0;  ///< With images or shards open on it.
  };

  Instant at;
  int processes = 0;
  ProcessUsage usage;
  double machine_busy_seconds = 0;  ///< Of the CPUs that it may use, by any program.
  double run_queue_seconds = 0;
  double throttled_seconds = 0;
  double storage_wait_seconds = 0;  ///< These three are summed over threads.
  double metadata_wait_seconds = 0;
  double busy_reader_seconds = 0;  ///< Of threads that read and hardly slept.
  double data_open_seconds = 0;
  std::map<std::string, Mount> mounts;  ///< By their labels.
  std::vector<double> gpu_seen_seconds;
  std::vector<double> gpu_busy_seconds;
};

/// Halves the samples, and leaves them evenly spread over their time.
void thin_out(std::vector<TreeSample>& samples);

class TreeSampler {
 public:
  TreeSampler(int root, GpuSampler& gpus)
      : root_(root), cgroup_("", std::to_string(root)), gpus_(gpus) {}

  TreeSample sample();
  /// Makes the next sample look for new processes.
  void expect_new_processes() { listed_ = {}; }

  /// The mounts on which the tree had files open, and some of the folders that those were in.
  const std::vector<MountInfo>& mounts() const { return mounts_; }
  const std::set<std::string>& folders(const std::string& label) { return folders_[label]; }
  /// Whether those hold images or shards.
  bool has_seen_data() const { return seen_data_; }
  double usable_cpus() const;

  const std::vector<int>& processes() const { return tree_; }
  const GpuSampler& gpus() const { return gpus_; }

 private:
  struct ThreadTotals {
    ThreadInfo::Schedule schedule;
    double read_bytes = 0;
  };

  ThreadTotals sample_thread(const ThreadInfo& thread, double seconds);
  void add_files(int pid, const std::vector<OpenFile>& files);
  void add_file_being_opened();
  void add_file(const std::string& label, const std::string& path);
  void sample_gpus(double seconds);

  int root_;
  Cgroup cgroup_;
  GpuSampler& gpus_;
  TreeSample latest_{Clock::now()};
  Instant maps_read_;
  Instant listed_;
  std::vector<int> tree_;
  std::map<int, ThreadTotals> threads_;
  std::string being_opened_;
  std::set<std::string> with_data_;  // Mounts, in the sample under way.
  bool seen_data_ = false;
  bool holds_data_open_ = false;
  std::set<int> cpus_;
  std::vector<MountInfo> mounts_;
  // And by whether the file is data, which an overlay may have on another disk than the program.
  std::map<std::pair<int, bool>, std::string> label_of_mount_id_;
  std::map<std::string, std::set<std::string>> folders_;
};

}  // namespace feedbench

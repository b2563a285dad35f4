#include "watch/tree_sampler.h"

#include <algorithm>
#include <filesystem>

#include "feedbench/core/image_format.h"
#include "feedbench/readers/file_names.h"

namespace feedbench {
namespace {

// A thread that was running or ready to run for this share of the time hardly slept.
constexpr double kSleeplessShare = 0.85;
// More than a log or a socket gives between two samples.
constexpr double kReaderBytes = 16384;
// Enough for a probe to find files in.
constexpr std::size_t kMostFolders = 64;

}  // namespace

double TreeSampler::usable_cpus() const {
  const auto cpus = static_cast<double>(std::max<std::size_t>(cpus_.size(), 1));
  return std::min(cpus, cgroup_.cpu_quota().value_or(cpus));
}

TreeSampler::ThreadTotals TreeSampler::sample_thread(const ThreadInfo& thread, TreeSample& sample) {
  const ThreadTotals before = threads_[thread.id()];
  ThreadTotals now{thread.schedule(), before.read_bytes};
  const double ran = now.schedule.running_seconds - before.schedule.running_seconds;
  const double queued = now.schedule.queued_seconds - before.schedule.queued_seconds;
  run_queue_seconds_ += std::max(queued, 0.0);
  if (thread.waits_for_storage(ran > 0)) {
    ++sample.waiting_for_io;
    sample.waiting_in_metadata += thread.is_in_metadata_call() ? 1 : 0;
  }
  if (ran + queued < kSleeplessShare * to_seconds(sample.at - previous_)) return now;
  // A thread that spins while it waits for the GPU is busy too, but it reads nothing.
  now.read_bytes = thread.read_bytes();
  sample.busy_readers += now.read_bytes > before.read_bytes + kReaderBytes ? 1 : 0;
  return now;
}

void TreeSampler::find_open_files(int pid, TreeSample& sample) {
  for (const OpenFile& file : open_files_of(pid)) {
    const std::filesystem::path path = file.path;
    const bool is_data = has_image_extension(file.path) || has_shard_name(path.filename().native());
    std::string& label = label_of_mount_id_[file.mount_id];
    if (label.empty()) label = label_mount(find_mount(file.path), mounts_);
    // Once data has been seen, only its folders are of use to a probe.
    if (is_data && !seen_data_) folders_.clear();
    seen_data_ = seen_data_ || is_data;
    sample.has_data_open = sample.has_data_open || is_data;
    if (is_data == seen_data_ && folders_[label].size() < kMostFolders)
      folders_[label].insert(path.parent_path());
  }
}

void TreeSampler::find_gpu_users() {
  for (std::size_t gpu = 0; gpu < nvml_.names().size(); ++gpu) {
    for (const int pid : nvml_.processes(gpu)) {
      if (std::count(tree_.begin(), tree_.end(), pid) > 0) {
        our_gpus_.insert(gpu);
      } else if (is_process_alive(pid)) {
        others_gpus_.insert(gpu);
      }
    }
  }
}

std::optional<bool> TreeSampler::uses_gpu(std::size_t gpu) const {
  if (our_gpus_.empty() && !others_gpus_.contains(gpu)) return std::nullopt;
  return our_gpus_.contains(gpu);
}

TreeSample TreeSampler::sample() {
  TreeSample sample;
  sample.at = Clock::now();
  if (sample.at - listed_ > std::chrono::seconds(1)) {
    tree_ = process_tree(root_);
    listed_ = sample.at;
    find_gpu_users();
  }
  sample.processes = static_cast<int>(tree_.size());
  sample.usage = usage_of(tree_);
  sample.throttled_seconds = cgroup_.throttled_seconds();
  std::map<int, ThreadTotals> totals;
  for (const int pid : tree_) {
    for (const ThreadInfo& thread : ThreadInfo::of_process(pid))
      totals[thread.id()] = sample_thread(thread, sample);
    find_open_files(pid, sample);
    const std::vector<int> cpus = allowed_cpus(pid);
    if (pid == root_ && !cpus.empty()) cpus_.clear();
    cpus_.insert(cpus.begin(), cpus.end());
  }
  threads_ = std::move(totals);
  sample.run_queue_seconds = run_queue_seconds_;
  for (const MountInfo& mount : mounts_)
    sample.storage[mount.facts.label] = read_storage_counters(mount);
  for (std::size_t gpu = 0; gpu < nvml_.names().size(); ++gpu)
    sample.gpu_utilization.push_back(nvml_.utilization(gpu));
  previous_ = sample.at;
  return sample;
}

}  // namespace feedbench

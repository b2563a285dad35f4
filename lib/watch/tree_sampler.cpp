#include "watch/tree_sampler.h"

#include <algorithm>
#include <filesystem>
#include <utility>

#include "feedbench/core/image_format.h"
#include "feedbench/readers/file_names.h"

namespace feedbench {
namespace {

// A thread that was running or ready to run for this share of the time hardly slept.
constexpr double kSleeplessShare = 0.85;
// More than a log or a socket gives between two samples.
constexpr double kReaderBytes = 16384;
// A process's list of mappings is long, so it is read only now and then, while pages come from
// disk and no open file shows where the data is.
constexpr Duration kMapsInterval = std::chrono::seconds(2);
constexpr double kMappedFaultsPerSecond = 5;
// Enough for a probe to find files in.
constexpr std::size_t kMostFolders = 64;

bool is_data_file(const std::string& path) {
  return has_image_extension(path) || has_shard_name(path.substr(path.rfind('/') + 1));
}

}  // namespace

double TreeSampler::usable_cpus() const {
  const auto cpus = static_cast<double>(std::max<std::size_t>(cpus_.size(), 1));
  return std::min(cpus, cgroup_.cpu_quota().value_or(cpus));
}

TreeSampler::ThreadTotals TreeSampler::sample_thread(const ThreadInfo& thread, double seconds) {
  const ThreadTotals before = threads_[thread.id()];
  ThreadTotals now{thread.schedule(), before.read_bytes};
  const double ran = now.schedule.running_seconds - before.schedule.running_seconds;
  const double queued = now.schedule.queued_seconds - before.schedule.queued_seconds;
  latest_.run_queue_seconds += std::max(queued, 0.0);
  if (thread.waits_for_storage(ran > 0)) {
    latest_.storage_wait_seconds += seconds;
    if (thread.is_in_metadata_call()) {
      latest_.metadata_wait_seconds += seconds;
      if (being_opened_.empty()) being_opened_ = thread.path_being_opened();
    }
  }
  if (ran + queued < kSleeplessShare * seconds) return now;
  // A thread that spins while it waits for the GPU is busy too, but it reads nothing.
  now.read_bytes = thread.read_bytes();
  latest_.busy_reader_seconds += now.read_bytes > before.read_bytes + kReaderBytes ? seconds : 0;
  return now;
}

void TreeSampler::add_files(int pid, const std::vector<OpenFile>& files) {
  for (const OpenFile& file : files) {
    std::string& label = label_of_mount_id_[{file.mount_id, is_data_file(file.path)}];
    if (label.empty()) {
      const std::optional<MountInfo> mount = find_mount_of_process(pid, file.mount_id, file.path);
      // In a chroot the mount that holds its root is not in the table.
      if (!mount && (!is_process_alive(pid) || !root_of_process(pid).empty())) continue;
      label = label_mount(mount ? *mount : find_mount(file.path), mounts_);
    }
    add_file(label, file.path);
  }
}

// A program whose opens are slow is hardly ever seen with a file open.
void TreeSampler::add_file_being_opened() {
  const std::string path = std::exchange(being_opened_, "");
  if (!is_data_file(path) || !with_data_.empty() || !root_of_process(root_).empty()) return;
  add_file(label_mount(find_mount(std::filesystem::path(path).parent_path()), mounts_), path);
}

void TreeSampler::add_file(const std::string& label, const std::string& path) {
  const bool is_data = is_data_file(path);
  // Once data has been seen, only its folders are of use to a probe.
  if (is_data && !seen_data_) folders_.clear();
  seen_data_ = seen_data_ || is_data;
  if (is_data) with_data_.insert(label);
  if (is_data == seen_data_ && folders_[label].size() < kMostFolders)
    folders_[label].insert(root_of_process(root_) +
                           std::filesystem::path(path).parent_path().string());
}

void TreeSampler::sample_gpus(double seconds) {
  latest_.gpu_seen_seconds.resize(gpus_.nvml().names().size());
  latest_.gpu_busy_seconds.resize(gpus_.nvml().names().size());
  for (std::size_t gpu = 0; gpu < gpus_.nvml().names().size(); ++gpu) {
    const std::optional<double> utilization = gpus_.nvml().utilization(gpu);
    latest_.gpu_seen_seconds[gpu] += utilization ? seconds : 0;
    latest_.gpu_busy_seconds[gpu] += utilization.value_or(0) * seconds;
  }
}

TreeSample TreeSampler::sample() {
  const Instant now = Clock::now();
  const double seconds = to_seconds(now - std::exchange(latest_.at, now));
  if (now - listed_ > std::chrono::seconds(1)) {
    tree_ = process_tree(root_);
    listed_ = now;
    gpus_.look_at_processes(tree_);
  }
  latest_.processes = static_cast<int>(tree_.size());
  const ProcessUsage before = std::exchange(latest_.usage, usage_of(tree_));
  latest_.throttled_seconds = cgroup_.throttled_seconds();
  const bool reads_maps =
      !holds_data_open_ && now - maps_read_ > kMapsInterval &&
      latest_.usage.major_faults - before.major_faults > kMappedFaultsPerSecond * seconds;
  if (reads_maps) maps_read_ = now;

  std::map<int, ThreadTotals> totals;
  with_data_.clear();
  holds_data_open_ = false;
  for (const int pid : tree_) {
    for (const ThreadInfo& thread : ThreadInfo::of_process(pid))
      totals[thread.id()] = sample_thread(thread, seconds);
    const std::vector<OpenFile> open = open_files_of(pid);
    add_files(pid, open);
    for (const OpenFile& file : open)
      holds_data_open_ = holds_data_open_ || is_data_file(file.path);
    if (reads_maps) add_files(pid, mapped_files_of(pid));
    const std::vector<int> cpus = allowed_cpus(pid);
    if (pid == root_ && !cpus.empty()) cpus_.clear();
    cpus_.insert(cpus.begin(), cpus.end());
  }
  threads_ = std::move(totals);
  latest_.machine_busy_seconds = busy_seconds_of({cpus_.begin(), cpus_.end()});
  add_file_being_opened();
  latest_.data_open_seconds += with_data_.empty() ? 0 : seconds;
  for (const MountInfo& mount : mounts_) {
    TreeSample::Mount& seen = latest_.mounts[mount.facts.label];
    seen.counters = read_storage_counters(mount);
    seen.data_open_seconds += with_data_.contains(mount.facts.label) ? seconds : 0;
  }
  sample_gpus(seconds);
  return latest_;
}

void thin_out(std::vector<TreeSample>& samples) {
  const Duration gap = 2 * (samples.back().at - samples.front().at) / std::ssize(samples);
  std::size_t last = 0;
  for (std::size_t i = 1; i < samples.size(); ++i) {
    const bool is_kept = samples[i].at - samples[last].at >= gap || i + 1 == samples.size();
    if (is_kept && ++last != i) samples[last] = std::move(samples[i]);
  }
  samples.resize(last + 1);
}

}  // namespace feedbench

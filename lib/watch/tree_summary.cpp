#include "watch/tree_summary.h"

#include <algorithm>

namespace feedbench {
namespace {

constexpr std::size_t kFewestSteadyIntervals = 3;
constexpr std::ptrdiff_t kFewestLoadingSamples = 6;

WatchedMount summarise_mount(const std::string& label, const std::vector<Interval>& intervals) {
  WatchedMount mount{label};
  double seconds = 0;
  double calls = 0;
  for (const Interval& interval : intervals) {
    if (!interval.before->storage.contains(label)) continue;
    seconds += interval.seconds();
    const StorageCounters change =
        interval.after->storage.at(label) - interval.before->storage.at(label);
    if (change.disk) {
      calls += change.disk->reads;
      mount.operations_per_s += change.disk->reads;
      mount.bytes_per_s += change.disk->read_bytes;
      mount.in_flight += change.disk->read_ms / 1e3;
      mount.latency_ms += change.disk->read_ms;
    } else if (change.nfs) {
      calls += change.nfs->all_calls();
      mount.bytes_per_s += change.nfs->server_bytes;
      mount.in_flight += change.nfs->total_ms / 1e3;
      mount.latency_ms += change.nfs->round_trip_ms;
      for (const auto& [kind, count] : change.nfs->calls) mount.nfs_rpcs_per_s[kind] += count;
    }
  }
  if (mount.nfs_rpcs_per_s.contains("READ")) mount.operations_per_s = mount.nfs_rpcs_per_s["READ"];
  for (double* total : {&mount.operations_per_s, &mount.bytes_per_s, &mount.in_flight})
    *total = ratio(*total, seconds);
  for (auto& [kind, total] : mount.nfs_rpcs_per_s) total = ratio(total, seconds);
  mount.latency_ms = ratio(mount.latency_ms, calls);
  return mount;
}

std::vector<Gpu> summarise_gpus(const std::vector<Interval>& intervals,
                                const TreeSampler& sampler) {
  std::vector<Gpu> gpus;
  for (std::size_t gpu = 0; gpu < sampler.gpu_names().size(); ++gpu) {
    double seconds = 0;
    double busy_seconds = 0;
    for (const Interval& interval : intervals) {
      const std::optional<double> utilization = interval.after->gpu_utilization[gpu];
      seconds += utilization ? interval.seconds() : 0;
      busy_seconds += utilization.value_or(0) * interval.seconds();
    }
    if (seconds > 0)
      gpus.push_back({sampler.gpu_names()[gpu], busy_seconds / seconds,
                      sampler.uses_gpu(gpu).value_or(busy_seconds > 0)});
  }
  return gpus;
}

}  // namespace

std::vector<Interval> all_intervals(std::span<const TreeSample> samples) {
  std::vector<Interval> intervals;
  for (std::size_t i = 1; i < samples.size(); ++i)
    intervals.push_back({&samples[i - 1], &samples[i]});
  return intervals;
}

std::vector<Interval> loading_intervals(std::span<const TreeSample> samples,
                                        const std::vector<TimeSpan>& steady) {
  std::vector<Interval> intervals = all_intervals(samples);
  std::erase_if(intervals, [&](const Interval& interval) {
    const double middle =
        to_seconds(interval.before->at.time_since_epoch()) + interval.seconds() / 2;
    const auto span = std::partition_point(
        steady.begin(), steady.end(), [&](const TimeSpan& one) { return one.second < middle; });
    return span == steady.end() || middle < span->first;
  });
  if (intervals.size() >= kFewestSteadyIntervals) return intervals;

  const auto has_data = [](const TreeSample& sample) { return sample.has_data_open; };
  const auto first = std::find_if(samples.begin(), samples.end(), has_data);
  const auto last = std::find_if(samples.rbegin(), samples.rend(), has_data).base();
  return all_intervals(last - first >= kFewestLoadingSamples ? std::span(first, last)
                                                             : samples.subspan(samples.size() / 3));
}

Watched summarise_tree(const std::vector<Interval>& intervals, const TreeSampler& sampler) {
  Watched watched;
  if (intervals.empty()) return watched;
  for (const Interval& interval : intervals) watched.seconds += interval.seconds();
  watched.samples = static_cast<int>(intervals.size()) + 1;
  // A total falls when a process leaves the tree without being waited for.
  const auto rate = [&](double to, double from) {
    return ratio(std::max(to - from, 0.0), watched.seconds);
  };
  for (const Interval& interval : intervals) {
    const TreeSample& before = *interval.before;
    const TreeSample& now = *interval.after;
    const double weight = ratio(interval.seconds(), watched.seconds);
    watched.processes = std::max(watched.processes, now.processes);
    watched.cpus_busy += rate(now.usage.cpu_seconds, before.usage.cpu_seconds);
    watched.read_bytes_per_s += rate(now.usage.read_bytes, before.usage.read_bytes);
    watched.storage_bytes_per_s += rate(now.usage.storage_bytes, before.usage.storage_bytes);
    watched.run_queue_wait += rate(now.run_queue_seconds, before.run_queue_seconds);
    watched.throttled_share += rate(now.throttled_seconds, before.throttled_seconds);
    watched.waiting_for_io += weight * now.waiting_for_io;
    watched.waiting_in_metadata += weight * now.waiting_in_metadata;
    watched.busy_threads += weight * now.busy_readers;
  }
  for (const auto& [label, counters] : intervals.back().after->storage)
    watched.mounts.push_back(summarise_mount(label, intervals));
  std::stable_sort(
      watched.mounts.begin(), watched.mounts.end(),
      [](const WatchedMount& a, const WatchedMount& b) { return a.in_flight > b.in_flight; });
  watched.gpus = summarise_gpus(intervals, sampler);
  return watched;
}

}  // namespace feedbench

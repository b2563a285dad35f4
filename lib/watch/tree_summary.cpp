#include "watch/tree_summary.h"

#include <algorithm>
#include <functional>

#include "feedbench/diagnose/thresholds.h"

namespace feedbench {
namespace {

constexpr std::size_t kFewestSteadyIntervals = 3;
constexpr std::size_t kFewestLoadingIntervals = 5;
// A program that reads nothing for this long is in another phase.
constexpr double kPhaseGapSeconds = 3;

// What a running total gained. It falls when a process leaves the tree without being waited for.
template <class Total>
double gain_of(const std::vector<Interval>& intervals, Total total) {
  double sum = 0;
  for (const Interval& interval : intervals)
    sum +=
        std::max(std::invoke(total, *interval.after) - std::invoke(total, *interval.before), 0.0);
  return sum;
}

double seconds_of(const std::vector<Interval>& intervals) {
  double seconds = 0;
  for (const Interval& interval : intervals) seconds += interval.seconds();
  return seconds;
}

bool has_input(const Interval& interval) {
  const ProcessUsage& before = interval.before->usage;
  const ProcessUsage& after = interval.after->usage;
  return interval.after->storage_wait_seconds > interval.before->storage_wait_seconds ||
         after.read_bytes + after.storage_bytes - before.read_bytes - before.storage_bytes >
             threshold::kIdleBytesPerSecond * interval.seconds();
}

// From the first to the last for which `test` holds.
template <class Test>
std::vector<Interval> trimmed_to(const std::vector<Interval>& intervals, const Test& test) {
  const auto first = std::find_if(intervals.begin(), intervals.end(), test);
  if (first == intervals.end()) return {};
  return {first, std::find_if(intervals.rbegin(), intervals.rend(), test).base()};
}

// Those that are in one of the `spans` at each of these shares of their time.
std::vector<Interval> during(std::span<const TreeSample> samples,
                             const std::vector<TimeSpan>& spans,
                             std::initializer_list<double> shares) {
  std::vector<Interval> intervals = all_intervals(samples);
  std::erase_if(intervals, [&](const Interval& interval) {
    return std::any_of(shares.begin(), shares.end(), [&](double share) {
      const double at =
          to_seconds(interval.before->at.time_since_epoch()) + share * interval.seconds();
      const auto span = std::partition_point(spans.begin(), spans.end(),
                                             [&](const TimeSpan& one) { return one.second < at; });
      return span == spans.end() || at < span->first;
    });
  });
  return intervals;
}

// While a program's workers lived; empty if it has none, or always has them.
std::vector<Interval> with_most_processes(const std::vector<Interval>& intervals) {
  int most = 0;
  for (const Interval& interval : intervals) most = std::max(most, interval.after->processes);
  if (intervals.empty() || intervals.front().after->processes == most) return {};
  return trimmed_to(intervals, [&](const Interval& interval) {
    return std::min(interval.before->processes, interval.after->processes) == most;
  });
}

// The stretch of reading that is longer than all others together; empty if there is none.
std::vector<Interval> main_phase(const std::vector<Interval>& intervals) {
  std::vector<std::vector<Interval>> phases(1);
  double idle_seconds = 0;
  for (const Interval& interval : intervals) {
    if (has_input(interval) && idle_seconds >= kPhaseGapSeconds) phases.emplace_back();
    idle_seconds = has_input(interval) ? 0 : idle_seconds + interval.seconds();
    phases.back().push_back(interval);
  }
  double all_seconds = 0;
  for (auto& phase : phases) all_seconds += seconds_of(phase = trimmed_to(phase, has_input));
  const auto found = std::find_if(phases.begin(), phases.end(), [&](const auto& phase) {
    return 2 * seconds_of(phase) > all_seconds;
  });
  return found != phases.end() ? *found : std::vector<Interval>();
}

WatchedMount summarise_mount(const std::string& label, const std::vector<Interval>& intervals) {
  WatchedMount mount{.mount = label, .is_counted = false};
  double seconds = 0;
  double calls = 0;
  double reads = 0;
  double bytes = 0;
  double queued_ms = 0;
  double served_ms = 0;
  bool has_times = true;
  for (const Interval& interval : intervals) {
    if (!interval.before->mounts.contains(label)) continue;
    seconds += interval.seconds();
    const StorageCounters change =
        interval.after->mounts.at(label).counters - interval.before->mounts.at(label).counters;
    mount.is_counted = mount.is_counted || change.disk || change.nfs;
    if (change.disk) {
      has_times = change.disk->has_times;
      calls += change.disk->reads;
      reads += change.disk->reads;
      bytes += change.disk->read_bytes;
      queued_ms += change.disk->read_ms;
      served_ms += change.disk->read_ms;
    } else if (change.nfs) {
      calls += change.nfs->all_calls();
      bytes += change.nfs->server_bytes;
      queued_ms += change.nfs->total_ms;
      served_ms += change.nfs->round_trip_ms;
      for (const auto& [kind, count] : change.nfs->calls) mount.nfs_rpcs_per_s[kind] += count;
    }
  }
  if (!mount.is_counted) return mount;
  if (mount.nfs_rpcs_per_s.contains("READ")) reads = mount.nfs_rpcs_per_s["READ"];
  for (auto& [kind, total] : mount.nfs_rpcs_per_s) total = ratio(total, seconds);
  mount.operations_per_s = ratio(reads, seconds);
  mount.bytes_per_s = ratio(bytes, seconds);
  if (!has_times) return mount;
  mount.in_flight = ratio(queued_ms / 1e3, seconds);
  if (calls > 0) mount.latency_ms = served_ms / calls;
  return mount;
}

// A mount's counters are every program's, so the order goes by where this one has its data open,
// and then by how well a mount's traffic matches the program's own.
std::vector<WatchedMount> summarise_mounts(const std::vector<Interval>& intervals,
                                           const Watched& watched) {
  // Of a mount without counters, nothing speaks for or against.
  constexpr double kUnknownMatch = 0.5;
  const double fetched = watched.storage_bytes_per_s.value_or(0);
  std::vector<WatchedMount> mounts;
  double counted_bytes_per_s = 0;
  for (const auto& [label, totals] : intervals.back().after->mounts)
    counted_bytes_per_s +=
        mounts.emplace_back(summarise_mount(label, intervals)).bytes_per_s.value_or(0);
  for (WatchedMount& mount : mounts) {
    const bool seems_dead =
        mount.bytes_per_s == 0 &&
        fetched > std::max(2 * counted_bytes_per_s, threshold::kIdleBytesPerSecond);
    if (seems_dead) mount = {.mount = mount.mount, .is_counted = false};
    if (fetched > 0 && mount.bytes_per_s > 0)
      mount.program_share = std::min(fetched / *mount.bytes_per_s, 1.0);
  }
  const auto rank = [&](const WatchedMount& mount) {
    const double data_open = gain_of(intervals, [&](const TreeSample& sample) {
      const auto found = sample.mounts.find(mount.mount);
      return found != sample.mounts.end() ? found->second.data_open_seconds : 0;
    });
    const double match = mount.bytes_per_s ? ratio(std::min(fetched, *mount.bytes_per_s),
                                                   std::max(fetched, *mount.bytes_per_s))
                                           : kUnknownMatch;
    return std::tuple(data_open, match, mount.in_flight.value_or(0));
  };
  std::stable_sort(mounts.begin(), mounts.end(),
                   [&](const WatchedMount& a, const WatchedMount& b) { return rank(a) > rank(b); });
  return mounts;
}

std::vector<Gpu> summarise_gpus(const std::vector<Interval>& intervals,
                                const TreeSampler& sampler) {
  std::vector<std::optional<double>> utilizations(sampler.gpus().nvml().names().size());
  for (std::size_t gpu = 0; gpu < utilizations.size(); ++gpu) {
    const double seconds =
        gain_of(intervals, [&](const TreeSample& one) { return one.gpu_seen_seconds[gpu]; });
    const double busy_seconds =
        gain_of(intervals, [&](const TreeSample& one) { return one.gpu_busy_seconds[gpu]; });
    if (seconds > 0) utilizations[gpu] = busy_seconds / seconds;
  }
  return sampler.gpus().describe(utilizations);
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
  // A long interval that only begins or ends in the steady state would water its figures down.
  std::vector<Interval> inside = during(samples, steady, {0, 1});
  if (inside.size() >= kFewestSteadyIntervals) return inside;
  std::vector<Interval> intervals = during(samples, steady, {0.5});
  if (intervals.size() < kFewestSteadyIntervals && !inside.empty()) return inside;
  if (!intervals.empty()) return intervals;

  intervals = trimmed_to(all_intervals(samples), [](const Interval& interval) {
    return interval.after->data_open_seconds > interval.before->data_open_seconds;
  });
  if (intervals.size() < kFewestLoadingIntervals)
    intervals = with_most_processes(all_intervals(samples));
  const bool has_data = intervals.size() >= kFewestLoadingIntervals;
  if (!has_data) intervals = all_intervals(samples);
  if (auto phase = main_phase(intervals);
      phase.size() >= kFewestLoadingIntervals && phase.size() < intervals.size() &&
      seconds_of(intervals) - seconds_of(phase) >= kPhaseGapSeconds)
    return phase;
  // Without any sign of where loading starts, the first third is taken for starting up.
  return has_data ? intervals : all_intervals(samples.subspan(samples.size() / 3));
}

Watched summarise_tree(const std::vector<Interval>& intervals, const TreeSampler& sampler) {
  Watched watched;
  if (intervals.empty()) return watched;
  watched.seconds = seconds_of(intervals);
  watched.samples = static_cast<int>(intervals.size()) + 1;
  for (const Interval& interval : intervals)
    watched.processes = std::max(watched.processes, interval.after->processes);
  const auto rate = [&](auto total) { return ratio(gain_of(intervals, total), watched.seconds); };
  watched.cpus_busy = rate([](const TreeSample& one) { return one.usage.cpu_seconds; });
  watched.other_cpus = std::max(rate(&TreeSample::machine_busy_seconds) - watched.cpus_busy, 0.0);
  if (ThreadInfo::knows_queueing()) watched.run_queue_wait = rate(&TreeSample::run_queue_seconds);
  watched.throttled_share = std::min(rate(&TreeSample::throttled_seconds), 1.0);
  watched.waiting_for_io = rate(&TreeSample::storage_wait_seconds);
  watched.reads_are_visible = intervals.front().before->usage.reads_are_visible ||
                              intervals.back().after->usage.reads_are_visible;
  if (watched.reads_are_visible) {
    watched.read_bytes_per_s = rate([](const TreeSample& one) { return one.usage.read_bytes; });
    watched.storage_bytes_per_s =
        rate([](const TreeSample& one) { return one.usage.storage_bytes; });
    watched.waiting_in_metadata = rate(&TreeSample::metadata_wait_seconds);
    watched.busy_threads = rate(&TreeSample::busy_reader_seconds);
  }
  watched.mounts = summarise_mounts(intervals, watched);
  watched.gpus = summarise_gpus(intervals, sampler);
  return watched;
}

}  // namespace feedbench

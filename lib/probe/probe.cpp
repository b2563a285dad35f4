#include "feedbench/probe/probe.h"

#include <fmt/format.h>

#include <algorithm>

#include "feedbench/diagnose/thresholds.h"
#include "feedbench/host/counters.h"
#include "probe/file_rates.h"

namespace feedbench {
namespace {

constexpr std::uint64_t kSmallBlock = ProbeJob::kSmallBlock;
constexpr std::uint64_t kLargeBlock = ProbeJob::kLargeBlock;
constexpr std::uint64_t kLargestBlock = 64 << 20;
constexpr int kDeepestOfLargeBlocks = 32;
// Ordinary pages split large reads, which matters only to storage that is faster than this.
constexpr double kFastBytesPerSecond = 400e6;

// The steps' shares add up to more than the budget, so a probe that must end in time plans for
// less.
constexpr double kPlannedShare = 0.62;
constexpr double kPlannedShareWithWrites = 0.46;
constexpr double kFilesShare = 0.2;

bool gives_bandwidth(const ProbeJob& job) {
  return job.pattern == Pattern::sequential && job.direction != Direction::fsync;
}

bool is_block_size(const ProbeJob& job) {
  return job.direction == Direction::read && job.pattern == Pattern::random;
}

double operations_per_block(std::uint64_t block_bytes) {
  return std::max(static_cast<double>(block_bytes) / threshold::kCloudOperationBytes, 1.0);
}

// What the mount and this process had counted at its start.
class Window {
 public:
  Window(const MountInfo& mount, bool counts_other_reads)
      : mount_(mount),
        counts_other_reads_(counts_other_reads),
        before_(read_storage_counters(mount)) {}

  struct Use {
    double delivered_bytes;
    double others_bytes = 0;
    double others_operations = 0;  // Only if ours were small.
    // Other programs' reads, where those count as ours.
    double counted_bytes = 0;
    double counted_operations = 0;
  };

  Use close(const Throughput& ours, Team& team) const {
    StorageCounters change = read_storage_counters(mount_) - before_;
    const double fetched = read_process_counters().storage_bytes.value_or(0) - fetched_;
    if (is_dead(change, fetched)) change.disk.reset();
    const DiskCounters seen =
        change.disk  ? *change.disk
        : change.nfs ? DiskCounters{change.nfs->calls["READ"], change.nfs->server_bytes}
                     : DiskCounters{0, ours.total_bytes};
    // A file system may read more for us than we ask for.
    const double others =
        std::max(seen.read_bytes - team.sum(std::max(fetched, ours.total_bytes)), 0.0);
    const double others_reads =
        std::clamp(seen.reads - team.sum(ours.total_operations), 0.0, others / kSmallBlock);
    if (counts_other_reads_)
      return {seen.read_bytes, seen.written_bytes, seen.writes, others, others_reads};
    return {seen.read_bytes, others + seen.written_bytes, others_reads + seen.writes};
  }

 private:
  const MountInfo& mount_;
  bool counts_other_reads_;
  StorageCounters before_;
  double fetched_ = read_process_counters().storage_bytes.value_or(0);
};

}  // namespace

std::vector<ProbeJob> default_probe_jobs(double seconds, bool with_writes) {
  std::vector<ProbeJob> jobs = {{.seconds = 0.15 * seconds}};
  for (std::uint64_t block = kSmallBlock; block <= kLargeBlock; block *= 4)
    jobs.push_back({.block_bytes = block, .seconds = 0.03 * seconds});
  jobs.push_back({Direction::read, kLargeBlock, Pattern::sequential, 0, 0.2 * seconds});
  if (with_writes) {
    jobs.push_back({Direction::write, kLargeBlock, Pattern::sequential, 0, 0.2 * seconds});
    jobs.push_back({Direction::write, kSmallBlock, Pattern::random, 0, 0.15 * seconds});
    jobs.push_back({Direction::fsync, kSmallBlock, Pattern::sequential, 1, 0.15 * seconds});
  }
  return jobs;
}

class Prober::Work {
 public:
  Work(ProbeSite site, ProbeOptions options)
      : site_(std::move(site)),
        options_(checked(std::move(options))),
        team_(*options_.team),
        deadline_(options_.ends_in_time ? options_.seconds + options_.sustain_seconds : 0),
        planned_seconds_(options_.seconds * (!deadline_       ? 1
                                             : options_.write ? kPlannedShareWithWrites
                                                              : kPlannedShare)),
        files_((announce("writing"), site_), share(0.1), options_.ends_in_time),
        runner_(files_, options_.engine, team_) {}

  Probe measure() {
    probe_ = {
        .mount = site_.mount.facts.label, .engine = runner_.engine(), .method = files_.method()};
    probe_.span_bytes = files_.large_bytes();
    if (options_.sustain_seconds > 0) sustain();
    const std::vector<ProbeJob> jobs = default_probe_jobs(planned_seconds_, options_.write);
    for (const ProbeJob& job : jobs) reserved_seconds_ += is_block_size(job) ? 0 : job.seconds;
    reserved_seconds_ += share(kFilesShare);
    sweep_depths();
    confirm_iops(jobs[0]);
    if (site_.mount.backing == Backing::opaque) repeat_single_reads();
    for (const ProbeJob& job : std::span(jobs).subspan(1)) run_default(job);
    for (const ProbeJob& job : options_.more_jobs) run_and_note(fitted(job));
    repeat_burst_steps();
    measure_files();
    probe_.threads = runner_.threads();
    if (is_shared_) probe_.mark_as_shared();
    if (probe_.reached_iops() && !probe_.bandwidth_is_lower_bound && !probe_.cached &&
        !site_.mount.is_remote())
      probe_.tiers = matching_tiers(probe_.iops, probe_.bytes_per_s);
    return probe_;
  }

  std::optional<double> measure_iops_again(double most_seconds) {
    ProbeJob job{.depth = best_depth_, .seconds = share(0.06)};
    if (team_.any(seconds_of(job) > most_seconds)) return std::nullopt;
    most_seconds -= seconds_of(job);
    const double quick = runner_.run(job).median_rate();
    if (std::abs(ratio(quick, probe_.iops) - 1) < 0.2) return quick;
    // A change puts the whole verdict in doubt, so it is looked at for longer.
    job.seconds = share(0.2);
    return team_.any(seconds_of(job) > most_seconds)
               ? quick
               : runner_.run(job, {.intervals = 8}).median_rate();
  }

 private:
  ProbeOptions checked(ProbeOptions options) const {
    bool writes = options.write;
    for (const ProbeJob& job : options.more_jobs) {
      if (job.block_bytes == 0 || job.block_bytes % kSmallBlock != 0 ||
          job.block_bytes > kLargestBlock || job.depth < 0 || !(job.seconds > 0))
        throw UsageError("a ProbeJob needs a time above 0, and blocks of whole 4 KiB up to 64 MiB");
      writes = writes || job.direction != Direction::read;
    }
    if (writes &&
        (site_.scratch.empty() || site_.max_scratch_bytes < ProbeSite::kLeastScratchBytes))
      throw UsageError(site_.mount.facts.point +
                       ": measuring writes needs a scratch folder with room");
    return options;
  }

  double share(double of_budget) const { return planned_seconds_ * of_budget; }

  void announce(const std::string& step) const {
    if (options_.on_step) options_.on_step(step);
  }

  // With filling its queue, and draining it.
  double seconds_of(const ProbeJob& job) const {
    const double blocks = 2.0 * job.depth * team_.size();
    return job.seconds +
           std::max(ratio(blocks * operations_per_block(job.block_bytes), probe_.iops),
                    ratio(blocks * static_cast<double>(job.block_bytes), probe_.bytes_per_s));
  }

  // Besides that of the jobs which the headline figures need.
  bool has_time_for(double seconds) {
    return !team_.any(seconds + 1.5 * reserved_seconds_ > deadline_.seconds_left());
  }

  // Deep enough to fill the mount, and shallow enough to drain in a moment.
  ProbeJob fitted(ProbeJob job) const {
    if (job.depth > 0) return job;
    const double block = static_cast<double>(std::min(job.block_bytes, files_.large().back().size));
    const bool is_large = job.block_bytes >= kLargeBlock;
    const double blocks_per_s =
        (rough_bytes_per_s_ > 0 && job.block_bytes > kSmallBlock ? rough_bytes_per_s_ / block
                                                                 : probe_.iops) /
        team_.size();
    const int deepest = is_large ? kDeepestOfLargeBlocks : best_depth_;
    job.depth = std::min(std::max(static_cast<int>(blocks_per_s / 8), 4), deepest);
    if (!is_block_size(job) && !is_large) job.depth = best_depth_;
    if (!deadline_ || seconds_of(job) < 2 * job.seconds) return job;
    job.depth =
        std::max(static_cast<int>(job.depth * job.seconds / (seconds_of(job) - job.seconds)), 2);
    if (gives_bandwidth(job) && seconds_of(job) > 2 * job.seconds)
      job.block_bytes = static_cast<std::uint64_t>(threshold::kCloudOperationBytes);
    return job;
  }

  void note(const ProbeJob& job, const Throughput& rate) {
    ProbeStep& step = probe_.jobs.emplace_back(step_of(job.depth, job.block_bytes, rate));
    step.direction = name_of(job.direction);
    step.pattern = name_of(job.pattern);
  }

  Throughput run_and_note(const ProbeJob& job) {
    announce(fmt::format("{} {}s of {} KiB", name_of(job.pattern), name_of(job.direction),
                         job.block_bytes >> 10));
    Throughput rate = is_block_size(job) ? runner_.run_with_enough_threads(job) : runner_.run(job);
    note(job, rate);
    return rate;
  }

  void run_default(ProbeJob job) {
    if (!is_block_size(job)) reserved_seconds_ -= job.seconds;
    job = fitted(job);
    if (is_block_size(job)) return measure_block_size(job);
    if (job.direction == Direction::read) return measure_bandwidth(job);
    const Throughput rate = run_and_note(job);
    if (job.direction == Direction::fsync) {
      probe_.fsync_ms_p50 = team_.sum(rate.latency.percentile_ms(0.5)) / team_.size();
    } else if (gives_bandwidth(job)) {
      probe_.write_bytes_per_s = rate.bytes_per_s;
    } else {
      probe_.write_iops = rate.median_rate();
    }
  }

  void sustain() {
    announce("sustained random reads");
    const double seconds = options_.sustain_seconds;
    const auto intervals = static_cast<std::size_t>(std::clamp(seconds * 4, 8.0, 600.0));
    probe_.timeline = runner_.run({.depth = 64, .seconds = seconds}, {intervals, false}).timeline;
    probe_.sustained_seconds = seconds;
    probe_.burst = find_burst(probe_.timeline);
  }

  void sweep_depths() {
    constexpr int kAlwaysTriedDepth = 256;
    double& best = probe_.iops;
    int flat_steps = 0;
    bool is_cut_short = false;
    double cpu_share = 0;
    for (int depth = 1;
         depth <= kAlwaysTriedDepth || (depth <= runner_.useful_depth() && flat_steps == 0);
         depth *= 2) {
      const ProbeJob job{.depth = depth, .seconds = share(0.035)};
      const bool is_slow_cap = deadline_ && flat_steps >= 2 && seconds_of(job) > 3 * job.seconds;
      is_cut_short = depth > 1 && (is_slow_cap || !has_time_for(seconds_of(job)));
      if (is_cut_short) break;
      announce(fmt::format("random reads, depth {}", depth));
      const Throughput rate = runner_.run_with_enough_threads(job);
      probe_.depths.push_back(step_of(std::min(depth, runner_.most_depth()), kSmallBlock, rate));
      flat_steps = rate.operations_per_s > best * 1.15 ? 0 : flat_steps + 1;
      if (rate.operations_per_s > best * 1.03) best_depth_ = depth, cpu_share = rate.cpu_share;
      best = std::max(best, rate.operations_per_s);
      // On a slow cap, a deeper queue would only take longer to drain.
      if (flat_steps >= 3 && depth >= 32 && depth * team_.size() > best / 50) break;
    }
    probe_.latency_ms_p50 = probe_.depths[0].latency_ms_p50;
    probe_.knee_depth = std::ranges::find_if(probe_.depths, [&](const ProbeStep& step) {
                          return step.iops >= 0.9 * best;
                        })->depth;
    const bool went_flat =
        probe_.knee_depth < probe_.depths.back().depth && (!is_cut_short || flat_steps >= 2);
    probe_.limit = name_of(team_.any(cpu_share > kFullCpuShare) ? ProbeLimit::cpu
                           : went_flat                          ? ProbeLimit::cap
                                                                : ProbeLimit::latency);
    // Past the knee, where a late wake-up does not leave the device idle.
    best_depth_ = std::max(best_depth_,
                           deadline_ ? std::clamp(static_cast<int>(best * share(0.04)), 2, 8) : 8);
  }

  // Measured afresh, since the best of several noisy steps is too high.
  void confirm_iops(ProbeJob job) {
    announce("random reads at the best depth");
    reserved_seconds_ -= job.seconds;
    job.depth = best_depth_;
    const Window window(site_.mount, options_.counts_other_reads);
    const Throughput rate = runner_.run(job, {.intervals = 8});
    const Window::Use use = window.close(rate, team_);
    note(job, rate);
    probe_.jobs.back().iops = rate.median_rate();
    probe_.iops = rate.median_rate() * (1 + ratio(use.counted_operations, rate.total_operations));
    probe_.iops_spread = rate.spread();
    if (probe_.timeline.empty()) probe_.timeline = rate.timeline;
    if (probe_.reached_iops() && rate.is_unsteady()) probe_.limit = name_of(ProbeLimit::unsteady);
    is_shared_ = team_.any(use.others_operations >
                           std::max(threshold::kOthersByteShare * rate.total_operations,
                                    threshold::kOthersProbeOperations));
    probe_.cached = team_.any(site_.mount.backing == Backing::memory ||
                              use.delivered_bytes < rate.total_bytes / 2);
    if (site_.mount.backing == Backing::opaque)
      probe_.method += "; a cache below this file system cannot be ruled out";
  }

  // A cache below the file system may have filled since, which must not pass for a gain from depth.
  void repeat_single_reads() {
    const ProbeJob job{.depth = 1, .seconds = share(0.035)};
    if (!has_time_for(job.seconds + 3 * probe_.latency_ms_p50 / 1e3)) return;
    const ProbeStep again = step_of(1, kSmallBlock, runner_.run(job));
    if (again.iops <= probe_.depths[0].iops) return;
    probe_.depths[0] = again;
    probe_.latency_ms_p50 = again.latency_ms_p50;
  }

  void measure_block_size(const ProbeJob& job) {
    if (!has_time_for(2 * seconds_of(job))) return;
    const Throughput rate = run_and_note(job);
    if (job.block_bytes <= files_.large().back().size)
      probe_.block_sizes.push_back(probe_.jobs.back());
    probe_.jobs.pop_back();
    rough_bytes_per_s_ = std::max(rough_bytes_per_s_, rate.bytes_per_s);
  }

  void measure_bandwidth(ProbeJob job) {
    const Window window(site_.mount, options_.counts_other_reads);
    const Throughput rate = run_and_note(job);
    const Window::Use use = window.close(rate, team_);
    is_shared_ = team_.any(
        is_shared_ || use.others_bytes > std::max(threshold::kOthersByteShare * rate.total_bytes,
                                                  threshold::kOthersBytes));
    rough_bytes_per_s_ = probe_.bytes_per_s =
        rate.bytes_per_s * (1 + ratio(use.counted_bytes, rate.total_bytes));
    probe_.bytes_per_s_spread = rate.spread();
    // At a ceiling, reads queue, and so take longer than one alone does.
    const bool never_queued = find_named<ProbeLimit>(probe_.limit) == ProbeLimit::latency &&
                              rate.latency.percentile_ms(0.5) < 1.5 * probe_.latency_ms_p50;
    const bool had_large_blocks =
        std::min(job.block_bytes, files_.large().back().size) == kLargeBlock;
    probe_.bandwidth_is_lower_bound =
        team_.any((!had_large_blocks && rate.operations_per_s > 0.85 * probe_.iops) ||
                  never_queued || rate.cpu_share > kFullCpuShare);
    job.seconds /= 3;
    if (probe_.bytes_per_s > kFastBytesPerSecond && !probe_.cached && has_time_for(seconds_of(job)))
      probe_.bytes_per_s_small_pages = runner_.run(job, {.small_pages = true}).bytes_per_s;
  }

  // A step above the bandwidth was too short: it ran on credit that smaller reads had left unspent.
  void repeat_burst_steps() {
    const auto is_burst = [&](const ProbeStep& step) {
      return step.bytes_per_s() > 1.1 * probe_.bytes_per_s;
    };
    for (ProbeStep& step : probe_.block_sizes) {
      const ProbeJob job{.block_bytes = static_cast<std::uint64_t>(step.block_bytes),
                         .depth = step.depth,
                         .seconds = share(0.08)};
      if (is_burst(step) && has_time_for(seconds_of(job) + share(0.4)))
        step = step_of(step.depth, job.block_bytes, runner_.run(job));
    }
    if (deadline_ && !probe_.bandwidth_is_lower_bound) std::erase_if(probe_.block_sizes, is_burst);
  }

  void measure_files() {
    // The first of them are written, flushed and read, whatever their shares of the time.
    const double floor_seconds = ratio(24, probe_.iops) + 8 * probe_.latency_ms_p50 / 1e3;
    reserved_seconds_ = 0;
    if (!has_time_for(share(kFilesShare) + floor_seconds + ratio(2 << 20, probe_.bytes_per_s)))
      return;
    announce("small files");
    files_.prepare_small(share(0.04));
    FileRates rates(site_, runner_, team_, planned_seconds_, probe_);
    rates.measure(files_.small());
    if (!has_time_for(share(0.14) + floor_seconds)) return;
    if (!files_.are_written()) return rates.measure_whole_files(&files_);

    announce("the data's own files");
    const ProbeSite data_site{site_.mount, "", 0, site_.existing};
    std::optional<ProbeFiles> data;
    try {
      if (!site_.existing.empty()) data.emplace(data_site, share(0.1), options_.ends_in_time);
    } catch (const Error&) {
      data.reset();  // There is nothing to compare, or the passes will name the file.
    }
    try {
      rates.compare_with(data ? &*data : nullptr, best_depth_);
      if (has_time_for(share(0.07) + floor_seconds))
        rates.measure_whole_files(data ? &*data : nullptr);
    } catch (const Error&) {
      if (team_.size() > 1) throw;  // The other ranks would wait for this one.
    }
  }

  ProbeSite site_;
  ProbeOptions options_;
  Team& team_;
  Deadline deadline_;
  double planned_seconds_;
  double reserved_seconds_ = 0;
  ProbeFiles files_;
  JobRunner runner_;
  Probe probe_;
  int best_depth_ = 1;
  bool is_shared_ = false;
  double rough_bytes_per_s_ = 0;
};

Prober::Prober(ProbeSite site, ProbeOptions options)
    : work_(std::make_unique<Work>(std::move(site), std::move(options))) {}
Prober::~Prober() = default;
Probe Prober::measure() { return work_->measure(); }
std::optional<double> Prober::measure_iops_again(double most_seconds) {
  return work_->measure_iops_again(most_seconds);
}

}  // namespace feedbench

#include "feedbench/probe/probe.h"

#include <dirent.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>

#include <algorithm>
#include <atomic>
#include <filesystem>
#include <numeric>
#include <utility>

#include "feedbench/core/parallel.h"
#include "feedbench/core/random.h"
#include "feedbench/host/counters.h"
#include "feedbench/host/page_cache.h"
#include "probe/probe_files.h"
#include "probe/workload.h"

namespace feedbench {
namespace {

constexpr std::uint64_t kSmallBlock = 4096;
constexpr std::uint64_t kLargeBlock = 1 << 20;
constexpr int kMaxDepth = 256;
// Storage that fills a thread may be an array, which takes more reads at once than one disk.
constexpr int kMaxDepthOfThreads = 1024;
// A thread that does not bring this much more has no CPU of its own.
constexpr double kGainOfThreads = 1.15;
constexpr double kFullCpuShare = 0.9;
// Fewer reads of the data show nothing.
constexpr std::size_t kFewestDataReads = 128;

// Visits every block of the files once before any comes again, so that buffered reads stay cold.
class BlockWalk {
 public:
  BlockWalk(const ProbeFiles& files, std::uint64_t block, bool sequential, std::uint64_t seed)
      : files_(files), block_(block) {
    for (const auto& file : files.large())
      ends_.push_back(blocks_ += std::max<std::uint64_t>(file.size / block, 1));
    if (sequential) return;
    // Strides near the golden section keep successive reads far apart, so none are merged.
    stride_ = static_cast<std::uint64_t>(static_cast<double>(blocks_) * 0.618) + 1;
    while (std::gcd(stride_, blocks_) != 1) ++stride_;
    at_ = Random(seed).below(blocks_);
  }

  bool operator()(Read& read) {
    if (!files_.direct() && visited_++ % blocks_ == 0) files_.evict_large();
    const auto index =
        static_cast<std::size_t>(std::upper_bound(ends_.begin(), ends_.end(), at_) - ends_.begin());
    const ProbeFiles::Large& file = files_.large()[index];
    if (read.fd != file.file.get()) read.path = file.path;
    read.fd = file.file.get();
    read.offset = (at_ - (index == 0 ? 0 : ends_[index - 1])) * block_;
    read.size = std::min(block_, file.size / kSmallBlock * kSmallBlock);
    at_ = (at_ + stride_) % blocks_;
    return true;
  }

 private:
  const ProbeFiles& files_;
  std::uint64_t block_;
  std::vector<std::uint64_t> ends_;
  std::uint64_t blocks_ = 0;
  std::uint64_t stride_ = 1;
  std::uint64_t at_ = 0;
  std::uint64_t visited_ = 0;
};

}  // namespace

class Prober::Work {
 public:
  Work(ProbeSite site, ProbeOptions options)
      : site_(std::move(site)),
        options_(std::move(options)),
        team_(*options_.team),
        engine_(choose_engine(options_.engine, kMaxDepthOfThreads)),
        files_((announce("writing"), site_), share(0.1)) {
    if (engine_.blocking)
      throw UsageError("probing needs several reads in flight: use the uring or asio engine");
  }

  Probe measure() {
    Probe probe;
    probe.mount = site_.mount.facts.label;
    probe.engine = engine_.name;
    probe.method = files_.method();
    if (options_.sustain_seconds > 0) sustain(probe);
    sweep_depths(probe);
    confirm_iops(probe);
    if (site_.mount.backing == Backing::opaque) repeat_single_reads(probe);
    sweep_block_sizes(probe);
    measure_bandwidth(probe);
    repeat_burst_steps(probe);
    measure_small_files(probe);
    probe.threads = threads_;
    if (files_.are_written() && !site_.existing.empty()) compare_with_data(probe);
    if (limit_ == ProbeLimit::cap && !probe.cached && !site_.mount.is_remote())
      probe.tiers = matching_tiers(probe.iops, probe.bytes_per_s);
    return probe;
  }

  double measure_iops_again() {
    const double quick = read_blocks(kSmallBlock, best_depth_, share(0.06)).median_rate();
    // A change puts the whole verdict in doubt, so it is looked at for longer.
    return std::abs(ratio(quick, iops_) - 1) < 0.2
               ? quick
               : read_blocks(kSmallBlock, best_depth_, share(0.2), 8).median_rate();
  }

 private:
  double share(double of_budget) const { return options_.seconds * of_budget; }

  void announce(const std::string& step) const {
    if (options_.on_step) options_.on_step(step);
  }

  Throughput run(Workload workload) {
    workload.depth = std::min(workload.depth, engine_.depth);
    workload.threads = std::min(threads_, workload.depth);
    return run_on_team(team_, engine_.name, workload);
  }

  int most_depth() const { return threads_ > 1 ? kMaxDepthOfThreads : kMaxDepth; }

  // Measures again with twice the threads, for as long as they are full and that helps.
  Throughput with_enough_threads(int depth, const std::function<Throughput()>& measure) {
    Throughput best = measure();
    while (true) {
      const bool is_full = team_.sum(best.cpu_share > kFullCpuShare ? 1 : 0) > 0;
      const int wanted = std::min({2 * threads_, most_threads_, depth});
      if (!is_full || team_.sum(wanted > threads_ ? 0 : 1) > 0) return best;
      const int before = std::exchange(threads_, wanted);
      Throughput more = measure();
      if (more.operations_per_s < kGainOfThreads * best.operations_per_s) {
        most_threads_ = threads_ = before;
        return best;
      }
      best = std::move(more);
    }
  }

  Throughput read_blocks(std::uint64_t block, int depth, double seconds,
                         std::size_t intervals = 4) {
    return run({depth, seconds, intervals, true, BlockWalk(files_, block, false, ++walks_)});
  }

  void sustain(Probe& probe) {
    announce("sustained random reads");
    const double seconds = options_.sustain_seconds;
    const auto intervals = static_cast<std::size_t>(std::clamp(seconds * 4, 8.0, 600.0));
    probe.timeline =
        run({64, seconds, intervals, false, BlockWalk(files_, kSmallBlock, false, 0)}).timeline;
    probe.sustained_seconds = seconds;
    probe.burst = find_burst(probe.timeline);
  }

  void sweep_depths(Probe& probe) {
    double best = 0;
    int flat_steps = 0;
    double cpu_share = 0;
    for (int depth = 1; depth <= kMaxDepth || (depth <= most_depth() && flat_steps == 0);
         depth *= 2) {
      announce(fmt::format("random reads, depth {}", depth));
      const Throughput rate =
          with_enough_threads(depth, [&] { return read_blocks(kSmallBlock, depth, share(0.035)); });
      probe.depths.push_back(step_of(std::min(depth, engine_.depth), kSmallBlock, rate));
      flat_steps = rate.operations_per_s > best * 1.15 ? 0 : flat_steps + 1;
      if (rate.operations_per_s > best * 1.03) best_depth_ = depth, cpu_share = rate.cpu_share;
      best = std::max(best, rate.operations_per_s);
      // On a slow cap, a deeper queue would only take longer to drain.
      if (flat_steps >= 3 && depth >= 32 && depth * team_.size() > best / 50) break;
    }
    probe.latency_ms_p50 = probe.depths[0].latency_ms_p50;
    probe.knee_depth =
        std::find_if(probe.depths.begin(), probe.depths.end(), [&](const ProbeStep& step) {
          return step.iops >= 0.9 * best;
        })->depth;
    const bool went_flat = probe.knee_depth < probe.depths.back().depth;
    limit_ = cpu_share > kFullCpuShare ? ProbeLimit::cpu
             : went_flat               ? ProbeLimit::cap
                                       : ProbeLimit::latency;
    probe.limit = name_of(limit_);
    // Past the knee, where a late wake-up does not leave the device idle.
    best_depth_ = std::max(best_depth_, 8);
  }

  // Measured afresh, since the best of several noisy steps is too high.
  void confirm_iops(Probe& probe) {
    announce("random reads at the best depth");
    const StorageCounters before = read_storage_counters(site_.mount);
    const double fetched_before = read_process_counters().storage_bytes.value_or(0);
    const Throughput rate = read_blocks(kSmallBlock, best_depth_, share(0.15), 8);
    StorageCounters change = read_storage_counters(site_.mount) - before;
    if (is_dead(change, read_process_counters().storage_bytes.value_or(0) - fetched_before))
      change.disk.reset();
    probe.iops = iops_ = rate.median_rate();
    probe.iops_spread = rate.spread();
    if (probe.timeline.empty()) probe.timeline = rate.timeline;
    const double delivered = change.disk  ? change.disk->read_bytes
                             : change.nfs ? change.nfs->server_bytes
                                          : rate.total_bytes;
    probe.cached = site_.mount.backing == Backing::memory || delivered < rate.total_bytes / 2;
    if (site_.mount.backing == Backing::opaque)
      probe.method += "; a cache below this file system cannot be ruled out";
  }

  // A cache below the file system may have filled since, which must not pass for a gain from depth.
  void repeat_single_reads(Probe& probe) {
    const ProbeStep again = step_of(1, kSmallBlock, read_blocks(kSmallBlock, 1, share(0.035)));
    if (again.iops <= probe.depths[0].iops) return;
    probe.depths[0] = again;
    probe.latency_ms_p50 = again.latency_ms_p50;
  }

  void sweep_block_sizes(Probe& probe) {
    announce("block sizes");
    for (const std::uint64_t block :
         {kSmallBlock, 4 * kSmallBlock, 16 * kSmallBlock, 64 * kSmallBlock, kLargeBlock}) {
      // Deep enough to fill the mount, and shallow enough to drain in a moment.
      const double operations =
          probe.block_sizes.empty() ? probe.iops : probe.block_sizes.back().iops / 4;
      const int depth = std::clamp(static_cast<int>(operations / 10), 4,
                                   std::min(best_depth_, block >= kLargeBlock ? 32 : most_depth()));
      const Throughput rate =
          with_enough_threads(depth, [&] { return read_blocks(block, depth, share(0.03)); });
      if (block <= files_.large().back().size)
        probe.block_sizes.push_back(step_of(depth, block, rate));
      rough_bytes_per_s_ = std::max(rough_bytes_per_s_, rate.bytes_per_s);
    }
  }

  void measure_bandwidth(Probe& probe) {
    announce("sequential reads");
    const std::uint64_t block = std::min(kLargeBlock, files_.large().back().size);
    const int depth =
        std::clamp(static_cast<int>(ratio(rough_bytes_per_s_ / 8, block * team_.size())), 4, 32);
    const Throughput rate =
        run({depth, share(0.2), 4, true, BlockWalk(files_, kLargeBlock, true, 0)});
    probe.bytes_per_s = rate.bytes_per_s;
    probe.bytes_per_s_spread = rate.spread();
    // At a ceiling, reads queue, and so take longer than one alone does.
    const bool never_queued = limit_ == ProbeLimit::latency &&
                              rate.latency.percentile_ms(0.5) < 1.5 * probe.latency_ms_p50;
    probe.bandwidth_is_lower_bound =
        (block < kLargeBlock && rate.operations_per_s > 0.85 * probe.iops) || never_queued ||
        rate.cpu_share > kFullCpuShare;
  }

  // A step above the bandwidth was too short: it ran on credit that smaller reads had left unspent.
  void repeat_burst_steps(Probe& probe) {
    for (ProbeStep& step : probe.block_sizes) {
      if (step.iops * step.block_bytes <= 1.1 * probe.bytes_per_s) continue;
      const auto block = static_cast<std::uint64_t>(step.block_bytes);
      step = step_of(step.depth, block, read_blocks(block, step.depth, share(0.08)));
    }
  }

  static std::function<bool(Read&)> each_file(const std::vector<std::string>& paths,
                                              std::uint64_t size, bool repeat) {
    return [&paths, size, repeat, next = std::size_t{0}](Read& read) mutable {
      read.path = paths[next % paths.size()];
      read.size = size;
      return next++ < paths.size() || repeat;
    };
  }

  // The start of each file, once and from storage.
  double files_per_s(std::vector<std::string>& paths, const Probe& probe) {
    const int depth = std::clamp(static_cast<int>(probe.iops / 20), 8, site_.mount.default_depth());
    // Evicting opens each file, so there must be no more than there is time for.
    paths.resize(
        std::min(paths.size(), static_cast<std::size_t>(*probe.opens_per_s * share(0.08)) + 64));
    evict_files(paths);
    return run({depth, share(0.06), 1, true, each_file(paths, ProbeFiles::kSmallFileBytes, false)})
        .operations_per_s;
  }

  // A host's or a server's cache may hold what was just written, and not the data.
  void compare_with_data(Probe& probe) {
    announce("the data's own files");
    const ProbeSite data_site{site_.mount, "", 0, site_.existing};
    std::optional<ProbeFiles> data;
    try {
      data.emplace(data_site, 0);
    } catch (const Error&) {
      data.reset();  // There is nothing to compare, or the passes will name the file.
    }
    const bool has_small =
        data && data->small().size() >= kFewestDataReads && probe.files_per_s > 0;
    const bool has_large = data && data->large_bytes() >= kFewestDataReads * kLargeBlock / 4;
    const bool uses_small = team_.sum(has_small ? 0 : 1) == 0;
    if ((!uses_small && team_.sum(has_large ? 0 : 1) > 0) || !data) return;
    std::vector<std::string> paths = data->small();
    try {
      probe.data_share = uses_small ? ratio(files_per_s(paths, probe), *probe.files_per_s)
                                    : ratio(run({best_depth_, share(0.06), 1, true,
                                                 BlockWalk(*data, kSmallBlock, false, ++walks_)})
                                                .operations_per_s,
                                            probe.iops);
    } catch (const Error&) {
      if (team_.size() > 1) throw;  // The other ranks would wait for this one.
    }
  }

  void measure_small_files(Probe& probe) {
    announce("small files");
    files_.prepare_small(share(0.04));
    std::vector<std::string> paths = files_.small();
    if (team_.sum(paths.empty() ? 1 : 0) > 0) return;
    probe.opens_per_s =
        run({site_.mount.default_depth(), share(0.04), 1, true, each_file(paths, 0, true)})
            .operations_per_s;
    probe.open_ms =
        ratio(1e3 * team_.size(),
              run({1, share(0.02), 1, true, each_file(paths, 0, true)}).operations_per_s);
    probe.files_per_s = files_per_s(paths, probe);
    probe.stats_per_s = team_.sum(stat_rate(paths));
    probe.listed_per_s = team_.sum(listing_rate(std::filesystem::path(paths[0]).parent_path()));
  }

  double stat_rate(const std::vector<std::string>& paths) const {
    const Instant start = Clock::now();
    std::atomic<std::size_t> done = 0;
    parallel_for(paths.size(), site_.mount.is_remote() ? waiting_threads() : 1, [&](std::size_t i) {
      struct statx status {};
      if (i > 0 && seconds_since(start) > share(0.02)) return;
      // Past the client's cache of attributes, where there is a server to ask.
      if (statx(AT_FDCWD, paths[i].c_str(), AT_STATX_FORCE_SYNC, STATX_BASIC_STATS, &status) == 0)
        ++done;
    });
    return ratio(done.load(), seconds_since(start));
  }

  double listing_rate(const std::string& folder) const {
    evict_files({folder});
    const Instant start = Clock::now();
    const std::unique_ptr<DIR, int (*)(DIR*)> listing(opendir(folder.c_str()), closedir);
    std::size_t entries = 0;
    while (listing && readdir(listing.get()) != nullptr &&
           (++entries % 1024 != 0 || seconds_since(start) < share(0.02))) {
    }
    return ratio(entries, seconds_since(start));
  }

  ProbeSite site_;
  ProbeOptions options_;
  Team& team_;
  EngineChoice engine_;
  ProbeFiles files_;
  int threads_ = 1;
  int most_threads_ = default_threads();
  int best_depth_ = 1;
  ProbeLimit limit_ = ProbeLimit::latency;
  double iops_ = 0;
  double rough_bytes_per_s_ = 0;
  std::uint64_t walks_ = 0;
};

Prober::Prober(ProbeSite site, ProbeOptions options)
    : work_(std::make_unique<Work>(std::move(site), std::move(options))) {}
Prober::~Prober() = default;
Probe Prober::measure() { return work_->measure(); }
double Prober::measure_iops_again() { return work_->measure_iops_again(); }

}  // namespace feedbench

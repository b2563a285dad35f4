#include "probe/file_rates.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <atomic>
#include <filesystem>

#include "feedbench/core/image_format.h"
#include "feedbench/core/parallel.h"
#include "feedbench/host/page_cache.h"

namespace feedbench {
namespace {

// Fewer reads of the data show nothing.
constexpr std::size_t kFewestDataReads = 128;

std::function<bool(Read&)> each_file(const std::vector<std::string>& paths,
                                     std::optional<std::uint64_t> size, bool repeat) {
  return [&paths, size, repeat, next = std::size_t{0}](Read& read) mutable {
    read.path = paths[next % paths.size()];
    read.size = size;
    return next++ < paths.size() || repeat;
  };
}

}  // namespace

// The start of each file or all of it, once and from storage.
double FileRates::files_per_s(std::vector<std::string> paths, std::optional<std::uint64_t> size) {
  const double bytes = size ? static_cast<double>(*size) : probe_.file_bytes.value_or(1);
  const double by_bandwidth = probe_.bytes_per_s / bytes;
  const int depth = std::clamp(static_cast<int>(std::min(probe_.iops, by_bandwidth) / 20),
                               probe_.iops < 100 ? 2 : 8, site_.mount.default_depth());
  // Evicting opens each file, so there must be no more than there is time for.
  paths.resize(std::min(
      paths.size(), static_cast<std::size_t>(probe_.opens_per_s.value_or(0) * share(0.08)) + 64));
  evict_files(paths);
  double rate = runner_.run_by_path({depth, share(0.06), 1, true, each_file(paths, size, false)})
                    .operations_per_s;
  // So few files are soon read, and a throttle lets a first burst through.
  if (probe_.cached) return rate;
  if (probe_.reached_iops()) rate = std::min(rate, probe_.iops);
  return probe_.bandwidth_is_lower_bound ? rate : std::min(rate, by_bandwidth);
}

void FileRates::measure(std::vector<std::string> paths) {
  if (team_.any(paths.empty())) return;
  const auto opens_per_s = [&](int depth, double seconds) {
    return runner_.run_by_path({depth, seconds, 1, true, each_file(paths, 0, true)})
        .operations_per_s;
  };
  probe_.opens_per_s = opens_per_s(site_.mount.default_depth(), share(0.04));
  probe_.open_ms = ratio(1e3 * team_.size(), opens_per_s(1, share(0.02)));
  probe_.files_per_s = probe_.tiny_files_per_s = files_per_s(paths, ProbeFiles::kSmallFileBytes);
  probe_.file_bytes = ProbeFiles::kSmallFileBytes;
  probe_.stats_per_s = team_.sum(stat_rate(paths));
  probe_.listed_per_s = team_.sum(listing_rate(std::filesystem::path(paths[0]).parent_path()));
}

void FileRates::measure_whole_files(const ProbeFiles* data) {
  std::vector<std::string> images;
  if (data != nullptr)
    std::ranges::copy_if(data->small(), std::back_inserter(images), has_image_extension);
  if (team_.any(images.size() < kFewestDataReads || 2 * images.size() < data->small().size()))
    return;
  probe_.file_bytes = team_.sum(data->mean_small_bytes()) / team_.size();
  probe_.files_per_s = files_per_s(std::move(images), std::nullopt);
}

void FileRates::compare_with(const ProbeFiles* data, int best_depth) {
  const bool uses_small = !team_.any(data == nullptr || data->small().size() < kFewestDataReads ||
                                     probe_.tiny_files_per_s.value_or(0) <= 0);
  if (uses_small) {
    probe_.data_share = ratio(files_per_s(data->small(), ProbeFiles::kSmallFileBytes),
                              probe_.tiny_files_per_s.value_or(0));
  } else if (!team_.any(data == nullptr ||
                        data->large_bytes() < kFewestDataReads * ProbeJob::kLargeBlock / 4)) {
    const ProbeJob job{.depth = best_depth, .seconds = share(0.06)};
    probe_.data_share =
        ratio(runner_.run(job, {.intervals = 1, .files = data}).operations_per_s, probe_.iops);
  }
}

double FileRates::stat_rate(const std::vector<std::string>& paths) const {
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

double FileRates::listing_rate(const std::string& folder) const {
  evict_files({folder});
  const Instant start = Clock::now();
  const std::unique_ptr<DIR, int (*)(DIR*)> listing(opendir(folder.c_str()), closedir);
  std::size_t entries = 0;
  while (listing && readdir(listing.get()) != nullptr &&
         (++entries % 1024 != 0 || seconds_since(start) < share(0.02))) {
  }
  return ratio(entries, seconds_since(start));
}

}  // namespace feedbench

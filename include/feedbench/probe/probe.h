#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "feedbench/core/team.h"
#include "feedbench/host/mount.h"
#include "feedbench/result/result.h"
#include "feedbench/store/store.h"

namespace feedbench {

/// One kind of operation on the probe's files, for a while.
struct ProbeJob {
  static constexpr std::uint64_t kSmallBlock = 4096;
  static constexpr std::uint64_t kLargeBlock = 1 << 20;

  Direction direction = Direction::read;
  std::uint64_t block_bytes = kSmallBlock;  ///< A multiple of 4 KiB, up to 64 MiB.
  Pattern pattern = Pattern::random;
  int depth = 0;  ///< Operations in flight. 0: enough to fill the mount.
  double seconds = 1;
};

/// What a probe of that budget runs. The first gives the IOPS, at the best depth of a sweep. The
/// sequential ones give the bandwidths.
std::vector<ProbeJob> default_probe_jobs(double seconds, bool with_writes);

struct ProbeOptions {
  double seconds = 10;          ///< The time budget, besides `sustain_seconds`.
  double sustain_seconds = 0;   ///< Hold random reads this long first, to find a burst that ends.
  std::string engine = "auto";  ///< Or "uring", "libaio" or "asio".
  std::function<void(const std::string& step)> on_step;
  Team* team = &Team::alone();      ///< Ranks probe in step, and rates are their totals.
  bool write = false;               ///< It needs ProbeSite::scratch.
  std::vector<ProbeJob> more_jobs;  ///< After the default ones. Their figures end Probe::jobs.
  bool ends_in_time = false;  ///< Leave out what would pass `seconds`, on however slow a mount.
  /// Beside the program that the ceilings are for: what the mount gives it is a part of them.
  bool counts_other_reads = false;
};

/// What there is to probe with.
struct ProbeSite {
  MountInfo mount;
  /// The probe writes only with this much room.
  static constexpr std::uint64_t kLeastScratchBytes = 8 << 20;

  /// A folder on the mount for the probe's own files, which it removes again. If empty, the files
  /// under `existing` are read and nothing is written.
  std::string scratch;
  std::uint64_t max_scratch_bytes = 0;
  /// Folders or files. Beside `scratch`, they are read briefly, for Probe::data_share.
  std::vector<std::string> existing;
};

/// Measures a mount's ceilings. Calls throw Error for an I/O error, and UsageError if there is
/// nothing to read.
class Prober {
 public:
  Prober(ProbeSite site, ProbeOptions options);
  ~Prober();

  Probe measure();

  /// The IOPS ceiling once more, after `measure`: a disk that has spent its burst credit shows
  /// here. Unset if that would take longer than `most_seconds`.
  std::optional<double> measure_iops_again(double most_seconds);

 private:
  class Work;
  std::unique_ptr<Work> work_;
};

/// Measures an object store's ceilings by reading some of `paths`, with at most a third of the
/// requests that its meter allows. Throws Error, and UsageError if there is nothing to read.
Probe probe_objects(const Store& store, const std::vector<std::string>& paths,
                    const ProbeOptions& options);

/// The drop in a timeline of IOPS, if it falls by a third or more and stays there.
std::optional<Burst> find_burst(const std::vector<RatePoint>& timeline);

/// Published cloud limits that agree with both figures, such as "Azure Standard HDD S4 to S50".
std::vector<std::string> matching_tiers(double iops, double bytes_per_s);

}  // namespace feedbench

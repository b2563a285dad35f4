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

struct ProbeOptions {
  double seconds = 10;         ///< The time budget, besides `sustain_seconds`.
  double sustain_seconds = 0;  ///< Hold random reads this long first, to find a burst that ends.
  std::string engine = "auto";
  std::function<void(const std::string& step)> on_step;
  Team* team = &Team::alone();  ///< Ranks probe in step, and rates are their totals.
};

/// What there is to probe with.
struct ProbeSite {
  MountInfo mount;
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
  /// here.
  double measure_iops_again();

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

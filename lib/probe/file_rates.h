#pragma once

#include "probe/job_runner.h"

namespace feedbench {

/// The part of a probe that opens files, once `probe` has its IOPS and its bandwidth.
class FileRates {
 public:
  /// It takes about a quarter of `budget_seconds`.
  FileRates(const ProbeSite& site, JobRunner& runner, Team& team, double budget_seconds,
            Probe& probe)
      : site_(site), runner_(runner), team_(team), budget_seconds_(budget_seconds), probe_(probe) {}

  /// Opens, reads of their starts, stats and listing.
  void measure(std::vector<std::string> paths);
  /// Reads the files of `data` whole, if it is not null and they are small images.
  void measure_whole_files(const ProbeFiles* data);
  /// A host's or a server's cache may hold what was just written, and not the data.
  void compare_with(const ProbeFiles* data, int best_depth);

 private:
  double share(double of_budget) const { return budget_seconds_ * of_budget; }
  double files_per_s(std::vector<std::string> paths, std::optional<std::uint64_t> size);
  double stat_rate(const std::vector<std::string>& paths) const;
  double listing_rate(const std::string& folder) const;

  const ProbeSite& site_;
  JobRunner& runner_;
  Team& team_;
  double budget_seconds_;
  Probe& probe_;
};

}  // namespace feedbench

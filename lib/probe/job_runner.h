#pragma once

#include "probe/probe_files.h"
#include "probe/traffic.h"

namespace feedbench {

/// From this share of a CPU on, it may be we who set the rate.
inline constexpr double kFullCpuShare = 0.9;

/// Runs ProbeJobs, whose depth is set, on all ranks at once. Calls throw Error.
class JobRunner {
 public:
  struct Manner {
    std::size_t intervals = 4;  ///< As in Traffic.
    bool settle = true;
    bool small_pages = false;
    const ProbeFiles* files = nullptr;  ///< Others than the runner's.
  };

  /// Throws UsageError for an engine that cannot run here.
  JobRunner(const ProbeFiles& files, const std::string& engine, Team& team);

  Throughput run(const ProbeJob& job) { return run(job, Manner()); }
  Throughput run(const ProbeJob& job, const Manner& manner);
  /// Runs it again with twice the threads, for as long as they are full and that helps.
  Throughput run_with_enough_threads(const ProbeJob& job);
  /// Reads that open their files.
  Throughput run_by_path(Traffic traffic);

  /// That of the jobs' reads.
  std::string engine() const;
  int threads() const { return threads_; }
  /// The deepest queue that is worth trying, and the deepest that there can be.
  int useful_depth() const;
  int most_depth() const { return by_path_.depth; }

 private:
  Throughput write(const ProbeJob& job, Traffic traffic);
  Throughput time_fsyncs(Traffic traffic);

  const ProbeFiles& files_;
  Team& team_;
  EngineChoice by_path_;
  bool has_aio_ = false;
  bool reads_by_aio_ = false;
  int threads_ = 1;
  int most_threads_;
  std::uint64_t walks_ = 0;
};

}  // namespace feedbench

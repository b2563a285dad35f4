#pragma once

#include "suite/table_passes.h"

namespace feedbench {

/// The phases of one run, for `run_suite` and for Google Benchmark to call.
class Run {
 public:
  /// Lists the data. With `is_limited`, the options' `seconds` are a deadline.
  Run(const RunOptions& options, bool is_limited);

  const BenchmarkFlags& flags() const { return flags_; }
  TablePasses& table() { return table_; }

  /// All of it.
  void run();
  /// One pass of a row, after what that needs and has not been done yet.
  const Pass& run_alone(TablePasses::Row& row);
  /// What has been measured, diagnosed.
  Result result() const;

 private:
  void probe_and_survey();
  Workload workload_of(const Result& result) const;

  BenchmarkFlags flags_;
  RunContext run_;
  TablePasses table_;
  Workload asked_;  // Before it was shrunk.
  bool has_begun_ = false;
};

}  // namespace feedbench

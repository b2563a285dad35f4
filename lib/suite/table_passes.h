#pragma once

#include "suite/benchmark_flags.h"
#include "suite/run_context.h"

namespace feedbench {

/// The passes behind the table's rows: each reader at each batch size, several times.
class TablePasses {
 public:
  struct Row {
    std::string name;
    ReaderSetup* setup;
    int batch;
    int passes = 0;  ///< So far.
  };

  /// Drops the readers that the filter leaves out. Throws UsageError if that is all.
  TablePasses(RunContext& run, const BenchmarkFlags& flags);

  std::vector<Row>& rows() { return rows_; }
  /// Samples of the data as it is, that the passes gave.
  const std::vector<SampleKind>& delivered() const { return delivered_; }
  int passes() const { return static_cast<int>(rows_.size()) * flags_.repetitions; }

  /// One pass of each row that is ready, and so on, until all are done or the time is up.
  void run_all();
  /// Adds a pass that may take `allowed_seconds` to the Result. Null if the time limit leaves none.
  const Pass* run_pass(Row& row, double allowed_seconds);
  /// Into the order of the rows, since advice starts from the first.
  void sort(std::vector<Pass>& passes) const;

 private:
  std::uint64_t samples_for(const Row& row, const PassSpec& spec, double allowed_seconds);
  double seconds_to_go(const TimeBudget::PassOutlook& next) const;

  RunContext& run_;
  const BenchmarkFlags& flags_;
  std::vector<Row> rows_;
  std::vector<SampleKind> delivered_;
  int done_ = 0;
  Instant first_pass_;
  double untimed_seconds_ = 0;  // Of the latest pass: evicting, starting and ending.
  std::optional<TraceWriter> trace_;
};

}  // namespace feedbench

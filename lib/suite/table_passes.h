#pragma once

#include "suite/benchmark_driver.h"
#include "suite/run_context.h"

namespace feedbench {

/// The passes behind the table's rows: each reader at each batch size, several times.
class TablePasses {
 public:
  /// Drops the readers that the driver's filter leaves out. Throws UsageError if that is all.
  TablePasses(RunContext& run, BenchmarkDriver& driver);
  TablePasses(const TablePasses&) = delete;
  TablePasses& operator=(const TablePasses&) = delete;

  int passes() const { return passes_; }

  /// Calls `prepare`, and then adds the passes to the Result in the order of the rows. If the
  /// driver only lists the cases, it does neither.
  void run_after(const std::function<void()>& prepare);

 private:
  Pass run_pass(ReaderSetup& setup, int batch);
  double seconds_to_go(const TimeBudget::PassOutlook& next) const;

  RunContext& run_;
  BenchmarkDriver& driver_;
  std::map<std::string, std::size_t> row_numbers_;
  int passes_ = 0;
  int done_ = 0;
  Instant first_pass_;
  std::optional<TraceWriter> trace_;
  std::set<std::string> traced_;
};

}  // namespace feedbench

#pragma once

#include "suite/budget.h"
#include "suite/pass_runner.h"
#include "suite/reader_set.h"

namespace feedbench {

/// What the phases of one run share.
struct RunContext {
  /// Lists the data and chooses the readers. `given` has been validated.
  explicit RunContext(RunOptions given);
  RunContext(const RunContext&) = delete;
  RunContext& operator=(const RunContext&) = delete;

  TimeSource& clock() const { return *options.loader.clock; }
  double spent_seconds() const { return clock().seconds_since(start); }
  /// Shows `step` with the time that is left.
  void progress(const std::string& step) const {
    session.progress(step, budget.seconds_left(spent_seconds()));
  }
  /// Ranks must take the same decisions, so they decide by the mean of what each has seen.
  double team_mean(double value) const { return session.team().sum(value) / session.team().size(); }

  PassSpec spec_for(const ReaderSetup& setup, PassRole role, int batch) const;
  TimeBudget::PassOutlook outlook_for(const ReaderSetup& setup, int batch) const;

  /// Whether its passes must be long, so that a throttle's first burst counts little.
  bool is_on_slow_storage(const ReaderSetup& setup) const;
  /// The rate that the mount's ceilings allow its samples; infinite if they are not known.
  double storage_rate(const ReaderSetup& setup);

  RunOptions options;  ///< Constant once the data is listed.
  TimeBudget budget;
  Session session;
  InputData input;
  ReaderSet readers;
  PassRunner runner;
  Instant start = clock().now();  ///< Of the budget, which leaves listing out.
};

/// The budget that `options` ask for, with this many passes in the table.
TimeBudget budget_of(const RunOptions& options, int passes);

}  // namespace feedbench

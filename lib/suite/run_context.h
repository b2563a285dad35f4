#pragma once

#include "suite/budget.h"
#include "suite/pass_runner.h"
#include "suite/reader_set.h"

namespace feedbench {

/// What the phases of one run share.
struct RunContext {
  /// Lists the data and chooses the readers. `given` has been validated. With `is_limited`, its
  /// `seconds` are a deadline.
  RunContext(RunOptions given, bool is_limited);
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

  /// Under a time limit, what is left for the steps before the table; else infinite.
  double spare_seconds() const { return session.seconds_left() - table_seconds(); }
  /// What they leave: also enough for the first row to be judged, if that is no more than half.
  double table_seconds() const;
  /// Shares the budget among so many passes of the table.
  void plan_for(int passes);

  PassSpec spec_for(const ReaderSetup& setup, PassRole role, int batch) const;
  TimeBudget::PassOutlook outlook_for(const ReaderSetup& setup, int batch) const;

  /// Whether its passes must be long, so that a throttle's first burst counts little.
  bool is_on_slow_storage(const ReaderSetup& setup) const;
  /// The rate that the mount's ceilings allow its samples; infinite if they are not known.
  double storage_rate(const ReaderSetup& setup);

  RunOptions options;  ///< Constant once the data is surveyed.
  Deadline end;        ///< Of all but the cameras. The session's leaves time for checkpoints.
  TimeBudget budget{{}};
  Session session;
  InputData input;
  ReaderSet readers;
  PassRunner runner;
  Instant start = clock().now();            ///< Of the budget, after listing.
  std::map<Recoding, double> decode_rates;  ///< From memory, as pilots found them.
};

}  // namespace feedbench

#pragma once

#include <optional>

#include "feedbench/core/clock.h"

namespace feedbench::http {

/// Spaces requests out for a store that refuses some, at just above the rate that it accepts. Pure:
/// it reads no clock.
class Pacer {
 public:
  /// The earliest time for the next request.
  Instant next_turn() const { return next_turn_; }
  void on_sent(Instant now);
  /// For the request that went out at `sent`, as soon as its status is known.
  void on_reply(Instant sent, bool refused, Instant now);

 private:
  void judge_unpaced(double accepted, double refused_share);
  void judge_pace(double& per_second, double accepted, double refused_share);

  std::optional<double> per_second_;
  Instant next_turn_;
  Instant last_sent_;
  double growth_ = 0;
  // What the store accepted in the last trial without a pace, if that had many refusals.
  double accepted_unpaced_ = 0;
  // A pace that cost throughput is followed by trials without one, more of them each time.
  int trials_to_sit_out_ = 0;
  int next_sitting_out_ = 1;

  // Of the requests that went out at the present pace.
  Instant since_;
  Instant latest_answered_;
  int replies_ = 0;
  int refusals_ = 0;
};

}  // namespace feedbench::http

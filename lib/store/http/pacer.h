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
  void decide(double seconds);

  std::optional<double> per_second_;
  Instant next_turn_;
  Instant last_sent_;
  double growth_ = 0;
  // The share of refusals that led to the last cut, and one that slowing down did not lower.
  std::optional<double> share_before_cut_;
  double tolerated_share_ = 0;
  int vain_cuts_ = 0;  // In a row.

  // Of the requests that went out at the present pace.
  Instant since_;
  Instant latest_answered_;
  int replies_ = 0;
  int refusals_ = 0;
};

}  // namespace feedbench::http

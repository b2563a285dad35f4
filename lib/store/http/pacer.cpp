#include "store/http/pacer.h"

#include <algorithm>
#include <utility>

namespace feedbench::http {
namespace {

// A pace is judged by this many replies, to requests over this long.
constexpr int kRepliesPerTrial = 20;
constexpr double kTrialSeconds = 0.25;
constexpr double kLongestTrialSeconds = 2;
// After a longer pause, the rate so far says nothing of the store.
constexpr double kPauseSeconds = 0.5;
// A few refusals cost less than leaving the store idle would.
constexpr double kAboveAccepted = 1.04;
constexpr double kTooManyRefused = 0.12;
constexpr double kFewRefused = 0.01;
// Each trial without refusals raises the pace by this share more than the one before did.
constexpr double kGrowthStep = 0.04;
constexpr double kSlowestPerSecond = 4;
// A limit lets the same rate through however much is sent. Rates this close are the same.
constexpr double kSameRate = 0.8;
constexpr int kMostTrialsSatOut = 64;
// Timers are late by a millisecond or more, which later requests may make up for.
constexpr Duration kLongestCatchUp = std::chrono::milliseconds(20);

double pace_for(double accepted) { return std::max(kAboveAccepted * accepted, kSlowestPerSecond); }

}  // namespace

void Pacer::on_sent(Instant now) {
  if (to_seconds(now - std::exchange(last_sent_, now)) > kPauseSeconds)
    since_ = latest_answered_ = now, replies_ = refusals_ = 0;
  if (per_second_)
    next_turn_ = std::max(next_turn_, now - kLongestCatchUp) + from_seconds(1 / *per_second_);
}

void Pacer::on_reply(Instant sent, bool refused, Instant now) {
  if (sent < since_) return;
  ++replies_;
  refusals_ += refused ? 1 : 0;
  latest_answered_ = std::max(latest_answered_, sent);
  const double seconds = to_seconds(latest_answered_ - since_);
  if (seconds < (replies_ < kRepliesPerTrial ? kLongestTrialSeconds : kTrialSeconds)) return;
  const double accepted = (replies_ - refusals_) / seconds;
  if (per_second_) {
    judge_pace(*per_second_, accepted, ratio(refusals_, replies_));
  } else {
    judge_unpaced(accepted, ratio(refusals_, replies_));
  }
  since_ = latest_answered_ = now, replies_ = refusals_ = 0;
}

// One trial alone may have met a burst that was let through, or the edge of an outage.
void Pacer::judge_unpaced(double accepted, double refused_share) {
  const double before = accepted_unpaced_;
  accepted_unpaced_ = refused_share > kTooManyRefused ? accepted : 0;
  if (trials_to_sit_out_ > 0) {
    --trials_to_sit_out_;
  } else if (std::min(before, accepted_unpaced_) > kSameRate * std::max(before, accepted)) {
    per_second_ = pace_for(accepted);
    growth_ = 0;
  }
}

void Pacer::judge_pace(double& per_second, double accepted, double refused_share) {
  if (refused_share <= kTooManyRefused) {
    next_sitting_out_ = std::max(next_sitting_out_ - 1, 1);
    growth_ = refused_share <= kFewRefused ? growth_ + kGrowthStep : 0;
    per_second *= 1 + growth_;
    if (per_second > 2 * accepted) per_second_.reset();
  } else if (accepted >= kSameRate * accepted_unpaced_) {
    per_second = pace_for(accepted);
    growth_ = 0;
  } else {
    // These refusals do not come from the rate, so going slower would only lose time.
    per_second_.reset();
    trials_to_sit_out_ = next_sitting_out_;
    next_sitting_out_ = std::min(2 * next_sitting_out_, kMostTrialsSatOut);
  }
}

}  // namespace feedbench::http

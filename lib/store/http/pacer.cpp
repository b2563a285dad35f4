#include "store/http/pacer.h"

#include <algorithm>
#include <utility>

namespace feedbench::http {
namespace {

// A pace is judged by this many replies, to requests over this long.
constexpr int kRepliesPerTrial = 20;
constexpr double kTrialSeconds = 0.25;
// After a longer pause, the rate so far says nothing of the store.
constexpr double kPauseSeconds = 0.5;
// A few refusals cost less than leaving the store idle would.
constexpr double kAboveAccepted = 1.04;
constexpr double kTooManyRefused = 0.12;
constexpr double kFewRefused = 0.01;
// Each trial without refusals raises the pace by this share more than the one before did.
constexpr double kGrowthStep = 0.04;
constexpr double kSlowestPerSecond = 4;
// Timers are late by a millisecond or more, which later requests may make up for.
constexpr Duration kLongestCatchUp = std::chrono::milliseconds(20);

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
  if (replies_ < kRepliesPerTrial || seconds < kTrialSeconds) return;
  decide(seconds);
  since_ = latest_answered_ = now, replies_ = refusals_ = 0;
}

void Pacer::decide(double seconds) {
  constexpr double kLowerShare = 0.8;
  constexpr double kToleratedMargin = 1.5;
  const double share = ratio(refusals_, replies_);
  const std::optional<double> before_cut = std::exchange(share_before_cut_, std::nullopt);
  if (share <= kFewRefused) {
    tolerated_share_ = 0;
    if (per_second_) *per_second_ *= 1 + (growth_ += kGrowthStep);
    if (per_second_ > 2 * replies_ / seconds) per_second_.reset();
    return;
  }
  growth_ = 0;
  if (share <= std::max(kTooManyRefused, tolerated_share_)) return;
  // One cut may be in vain because a burst was let through before it.
  vain_cuts_ = before_cut && share >= kLowerShare * *before_cut ? vain_cuts_ + 1 : 0;
  if (vain_cuts_ > 1) {
    // These refusals do not come from the rate, so going slower would only lose time.
    tolerated_share_ = std::min(kToleratedMargin * share, (1 + share) / 2);
    return per_second_.reset();
  }
  share_before_cut_ = share;
  per_second_ = std::max(kAboveAccepted * (replies_ - refusals_) / seconds, kSlowestPerSecond);
}

}  // namespace feedbench::http

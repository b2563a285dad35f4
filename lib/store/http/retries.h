#pragma once

#include "feedbench/core/random.h"
#include "store/http/curl.h"
#include "store/http/exchange.h"

/// Which failures pass, and how long to wait for that.
namespace feedbench::http {

/// Whether the store asks for fewer requests.
inline bool is_refusal(int status) { return status == 429 || status == 503; }

/// Unset if the attempt brought a reply for the Exchange to judge.
std::optional<Outcome> judge_attempt(CURLcode result, const Reply& reply);

/// When a quota that is used up is renewed, as the Hugging Face Hub tells with its 429: by a header
/// such as `RateLimit: "api";r=0;t=55`. Unset for any other reply.
std::optional<Duration> time_to_new_quota(const Reply& reply);

/// The failed attempts of one exchange.
struct Failures {
  int count = 0;
  int stalls = 0;
  Instant first;
  Instant latest;
};

class RetryPolicy {
 public:
  /// Takes AWS_MAX_ATTEMPTS.
  RetryPolicy();

  void on_first_byte(Duration wait);
  void on_success(Instant now) { last_success_ = now; }

  /// How long an attempt may bring no byte.
  Duration patience(const Failures& failures) const;
  /// Counts a failed attempt. Returns the pause before the next, or nothing to give up.
  std::optional<Duration> pause_after(CURLcode result, const Reply& reply, Failures& failures,
                                      Instant now);

 private:
  std::optional<int> asked_attempts_;
  std::optional<double> first_byte_seconds_;  // A moving mean.
  Instant last_success_;
  Random jitter_;
};

}  // namespace feedbench::http

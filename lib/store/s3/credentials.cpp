#include "store/s3/credentials.h"

#include <algorithm>
#include <limits>

#include "feedbench/core/error.h"

namespace feedbench::s3 {
namespace {

// Or halfway through a shorter life. The AWS services have new ones ready by then.
constexpr std::time_t kRenewalMarginSeconds = 240;
// Hundreds of requests meet the same failure, and must not each ask again.
constexpr std::time_t kQuietSeconds = 2;

}  // namespace

void Credentials::fetch() {
  fetch_at_ = std::time(nullptr) + kQuietSeconds;
  failure_ = nullptr;
  try {
    std::optional<Grant> found = find_credentials(Settings::read());
    if (!found && grant_) throw Error(grant_->source + " gives no new credentials");
    if (found && (!grant_ || found->keys != grant_->keys)) ++generation_;
    grant_ = std::move(found);
  } catch (const Error&) {
    const bool still_holds = grant_ && grant_->expires > std::time(nullptr);
    if (!still_holds) failure_ = std::current_exception();
    return;
  }
  const std::time_t now = std::time(nullptr);
  fetch_at_ = !grant_ || !grant_->expires ? std::numeric_limits<std::time_t>::max()
                                          : std::max({*grant_->expires - kRenewalMarginSeconds,
                                                      now + (*grant_->expires - now) / 2, now + 1});
}

const Grant* Credentials::current() {
  if (std::time(nullptr) >= fetch_at_) fetch();
  if (failure_) std::rethrow_exception(failure_);
  return grant_ ? &*grant_ : nullptr;
}

bool Credentials::renew(std::uint64_t generation) {
  if (generation == generation_ && seconds_since(last_vain_renewal_) > kQuietSeconds) {
    fetch();
    if (generation == generation_) last_vain_renewal_ = Clock::now();
  }
  return current() != nullptr && generation != generation_;
}

}  // namespace feedbench::s3

#pragma once

#include <exception>

#include "feedbench/core/clock.h"
#include "store/s3/providers.h"

namespace feedbench::s3 {

/// Keeps credentials, and renews them before they expire. One thread calls it at a time.
class Credentials {
 public:
  /// Null if there are none. Throws Error.
  const Grant* current();
  /// Changes with the keys; 0 without any.
  std::uint64_t generation() const { return generation_; }

  /// The store says that those of `generation` have expired. Returns whether there are newer ones.
  /// Throws Error.
  bool renew(std::uint64_t generation);

 private:
  void fetch();

  std::optional<Grant> grant_;
  std::uint64_t generation_ = 0;
  std::time_t fetch_at_ = 0;
  std::exception_ptr failure_;  // Of the last fetch, if that left no credentials.
  Instant last_vain_renewal_;
};

}  // namespace feedbench::s3

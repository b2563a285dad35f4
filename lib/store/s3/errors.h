#pragma once

#include "store/http/exchange.h"

namespace feedbench::s3 {

/// What a reply that is no success says. Its own words may quote a key or a signature, so none of
/// them is passed on but the code.
class ErrorReply {
 public:
  /// `reply` outlives it.
  explicit ErrorReply(const http::Reply& reply);

  bool has_expired() const;
  bool names_wrong_region() const;
  /// Where it says that the bucket lies; empty if it does not say.
  const std::string& region() const { return region_; }

  /// `if_denied` says what may be wrong where access is denied.
  http::Outcome outcome(const std::string& if_denied) const;

 private:
  std::string clock_problem() const;

  const http::Reply& reply_;
  std::string code_;
  std::string message_;
  std::string region_;
};

}  // namespace feedbench::s3

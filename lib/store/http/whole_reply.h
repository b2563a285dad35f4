#pragma once

#include <future>
#include <string>

#include "store/http/transport.h"

namespace feedbench::http {

/// An Exchange that its caller waits for, and whose body is gathered as text, such as a listing.
class WholeReply : public Exchange {
 public:
  /// Call it once. Returns 0 or a code for `errno_text`.
  int fetch(Transport& transport) {
    std::future<int> ended = ended_.get_future();
    transport.submit(*this);
    return ended.get();
  }

  /// Of the latest attempt. One of more than 64 MiB is cut short.
  const std::string& body() const { return body_; }

 private:
  static constexpr std::size_t kLongestBodyBytes = 64 << 20;

  /// As Exchange::request.
  virtual Request make_request() = 0;

  Request request() final {
    body_.clear();
    return make_request();
  }

  bool take(const Reply& /*reply*/, Bytes bytes) final {
    return body_.append(as_text(bytes)).size() < kLongestBodyBytes;
  }

  // The caller may destroy this as soon as the value is set, so the promise moves out first.
  void finish(int error, const RequestCounts& /*counts*/) final {
    std::promise(std::move(ended_)).set_value(error);
  }

  std::string body_;
  std::promise<int> ended_;
};

}  // namespace feedbench::http

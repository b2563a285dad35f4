#pragma once

#include <functional>
#include <memory>

#include "feedbench/core/buffer.h"
#include "store/http/curl.h"
#include "store/http/message.h"

namespace feedbench::http {

/// One attempt at a request, on a libcurl handle that serves the next one too. It follows no
/// redirect, and verifies TLS.
class Call {
 public:
  /// Gets the body of a success in pieces. False: no more is wanted. It must not throw.
  using Sink = std::function<bool(const Reply&, Bytes)>;

  Call();
  Call(const Call&) = delete;
  Call& operator=(const Call&) = delete;
  ~Call();

  void prepare(const Request& request, Sink sink);
  /// Completes `reply`, once libcurl has ended the transfer with `result`. Returns CURLE_OK if the
  /// reply came whole, or as far as it was wanted.
  CURLcode conclude(CURLcode result);

  template <class Value>
  void set(CURLoption option, Value value) {
    (curl().curl_easy_setopt)(handle_, option, value);
  }
  CURL* handle() const { return handle_; }

  Reply reply;
  Instant last_progress;

 private:
  static std::size_t on_header(char* data, std::size_t one, std::size_t size, void* self);
  static std::size_t on_body(char* data, std::size_t one, std::size_t size, void* self);
  static int on_connected(void* self, char* server, char* local, int server_port, int local_port);

  CURL* handle_;
  std::string system_ca_file_;
  curl_slist* headers_ = nullptr;
  Sink sink_;
  bool was_sent_ = false;
  bool is_satisfied_ = false;
};

}  // namespace feedbench::http

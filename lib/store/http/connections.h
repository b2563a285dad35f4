#pragma once

#include "feedbench/core/file.h"
#include "store/http/call.h"

namespace feedbench::http {

/// Runs many Calls on one thread, and keeps their connections for the next ones. Each turn costs by
/// the connections that have news, and not by all of them.
class Connections {
 public:
  struct Ended {
    CURL* handle;
    CURLcode result;
  };

  /// Throws Error.
  Connections();
  Connections(const Connections&) = delete;
  Connections& operator=(const Connections&) = delete;
  ~Connections();

  void add(const Call& call);
  /// Ended or not. One that has not ended loses its connection.
  void remove(const Call& call);

  /// Moves bytes until there is news, `wake` is called or `deadline` has come.
  std::vector<Ended> turn(Instant deadline);
  /// Any thread may call it.
  void wake();

 private:
  static int on_socket(CURL* handle, curl_socket_t socket, int what, void* self, void* socket_data);
  static int on_timer(CURLM* multi, long milliseconds, void* self);

  Descriptor epoll_;
  Descriptor alarm_;
  CURLM* multi_;
  Instant timer_ = Instant::max();
};

}  // namespace feedbench::http

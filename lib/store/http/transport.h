#pragma once

#include <memory>

#include "feedbench/store/store.h"
#include "store/http/exchange.h"

namespace feedbench::http {

/// Carries out Exchanges on a thread of its own: it keeps connections, paces requests, and tries
/// again after a passing failure. Any thread may call it, also in a forked process.
class Transport {
 public:
  /// Starts no thread yet. `meter` outlives it.
  explicit Transport(RequestMeter& meter);
  /// No exchange may be under way.
  ~Transport();

  /// The caller keeps `exchange` until its `finish`, which may come before this returns.
  void submit(Exchange& exchange);
  void drop_cancelled();
  /// The CPU time of its thread so far. It starts that thread.
  Duration thread_time();

 private:
  class Loop;
  Loop& loop();

  RequestMeter& meter_;
  std::atomic<Loop*> loop_ = nullptr;
};

/// What the limit on open files allows.
int most_connections();

}  // namespace feedbench::http

#pragma once

#include <functional>
#include <string>

#include "feedbench/core/clock.h"

/// Names a file whose open or read does not return, wherever that call was made.
namespace feedbench {

inline constexpr Duration kStallTime = std::chrono::seconds(5);

/// From now on `handler` hears of each such file once, on any thread. It starts a thread that lives
/// as long as the process, so call it once, from a program that does not fork.
void watch_for_stalls(std::function<void(const std::string& path)> handler);

/// Tells the handler. False if there is none.
bool report_stall(const std::string& path);

/// Reports `path` if it lives for kStallTime. An empty one is never reported.
class StallGuard {
 public:
  /// `path` outlives the guard.
  explicit StallGuard(const std::string& path);
  explicit StallGuard(std::string&& path) = delete;
  StallGuard(const StallGuard&) = delete;
  StallGuard& operator=(const StallGuard&) = delete;
  ~StallGuard();

 private:
  bool is_watched_;
};

}  // namespace feedbench

#include "feedbench/core/stall.h"

#include <atomic>
#include <map>
#include <set>
#include <thread>
#include <vector>

#include "feedbench/core/mutex.h"

namespace feedbench {
namespace {

// A mount that hangs holds up every file on it.
constexpr std::size_t kMostStallsNamed = 20;

struct StallWatch {
  std::vector<std::string> overdue() {
    const MutexLock lock(mutex);
    std::vector<std::string> paths;
    for (const auto& [guard, call] : calls) {
      if (Clock::now() - call.second > kStallTime) paths.push_back(*call.first);
    }
    return paths;
  }

  std::function<void(const std::string& path)> handler;
  Mutex mutex;
  std::map<const StallGuard*, std::pair<const std::string*, Instant>> calls
      FEEDBENCH_GUARDED_BY(mutex);
  std::set<std::string> reported FEEDBENCH_GUARDED_BY(mutex);
};

std::atomic<StallWatch*> stall_watch = nullptr;

}  // namespace

void watch_for_stalls(std::function<void(const std::string& path)> handler) {
  auto* const watch = new StallWatch{std::move(handler)};
  stall_watch = watch;
  std::thread([watch] {
    while (true) {
      std::this_thread::sleep_for(std::chrono::seconds(1));
      for (const std::string& path : watch->overdue()) report_stall(path);
    }
  }).detach();
}

bool report_stall(const std::string& path) {
  StallWatch* watch = stall_watch;
  if (watch == nullptr) return false;
  {
    const MutexLock lock(watch->mutex);
    if (watch->reported.size() >= kMostStallsNamed || !watch->reported.insert(path).second)
      return true;
  }
  watch->handler(path);
  return true;
}

StallGuard::StallGuard(const std::string& path)
    : is_watched_(stall_watch != nullptr && !path.empty()) {
  if (!is_watched_) return;
  StallWatch& watch = *stall_watch;
  const MutexLock lock(watch.mutex);
  watch.calls[this] = {&path, Clock::now()};
}

StallGuard::~StallGuard() {
  if (!is_watched_) return;
  StallWatch& watch = *stall_watch;
  const MutexLock lock(watch.mutex);
  watch.calls.erase(this);
}

}  // namespace feedbench

#pragma once

#include <array>
#include <utility>

#include "feedbench/core/mutex.h"

namespace feedbench {

enum class Role : std::uint8_t { fetcher, worker, parser, consumer };

/// Where one thread sleeps. It outlives every thread that may wake it.
class Sleeper {
 private:
  friend class Wakeups;

  bool sleep_until(Instant deadline);
  void wake();

  Mutex mutex_;
  Condition woken_;
  bool is_woken_ FEEDBENCH_GUARDED_BY(mutex_) = false;

  // Guarded as Wakeups is.
  Sleeper* next_ = nullptr;
  bool is_listed_ = false;
};

/// Lets threads sleep and wake one another with next to nothing done under the mutex that they
/// share, and that guards this. A wake-up is a system call, so it is only sent once that is let go.
class Wakeups {
 public:
  /// The one that has slept longest, so that the work spreads evenly.
  void wake_one(Role role);
  void wake_all(Role role);
  /// How many have been woken, and have not had the mutex yet.
  std::size_t rising(Role role) const { return lines_[static_cast<std::size_t>(role)].rising; }

  /// Calls `work` without the mutex, after sending the wake-ups that are owed.
  template <class Work>
  void unlocked(Mutex& mutex, const Work& work) FEEDBENCH_REQUIRES(mutex) {
    const Owed owed = std::exchange(owed_, {});
    const MutexUnlock unlock(mutex);
    for (std::size_t i = 0; i < owed.count; ++i) owed.sleepers[i]->wake();
    work();
  }

  /// A thread calls this before it lets go of the mutex in any other way.
  void send(Mutex& mutex) FEEDBENCH_REQUIRES(mutex) {
    if (owed_.count > 0) unlocked(mutex, [] {});
  }

  /// Sleeps, and calls `on_waking` before it takes the mutex again. It may wake early, as from a
  /// Condition. False if `deadline` has passed.
  template <class OnWaking>
  bool sleep(Sleeper& self, Role role, Mutex& mutex, Instant deadline, const OnWaking& on_waking)
      FEEDBENCH_REQUIRES(mutex) {
    enlist(self, role);
    bool is_in_time = true;
    unlocked(mutex, [&] {
      is_in_time = self.sleep_until(deadline);
      on_waking();
    });
    rise(self, role);
    return is_in_time;
  }

 private:
  struct Line {
    Sleeper* first = nullptr;
    Sleeper* last = nullptr;
    std::size_t rising = 0;
  };

  // More are rare, and are sent at once.
  struct Owed {
    std::array<Sleeper*, 4> sleepers{};
    std::size_t count = 0;
  };

  void enlist(Sleeper& self, Role role);
  void rise(Sleeper& self, Role role);

  std::array<Line, 4> lines_;
  Owed owed_;
};

}  // namespace feedbench

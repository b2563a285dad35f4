#pragma once

#include <condition_variable>
#include <mutex>

#include "feedbench/core/clock.h"

// Clang's -Wthread-safety checks these. Other compilers see nothing.
#if defined(__clang__)
#define FEEDBENCH_LOCKING(attribute) __attribute__((attribute))
#else
#define FEEDBENCH_LOCKING(attribute)
#endif
#define FEEDBENCH_GUARDED_BY(mutex) FEEDBENCH_LOCKING(guarded_by(mutex))
#define FEEDBENCH_REQUIRES(mutex) FEEDBENCH_LOCKING(requires_capability(mutex))

namespace feedbench {

/// A std::mutex that members can be marked as guarded by.
class FEEDBENCH_LOCKING(capability("mutex")) Mutex {
 public:
  void lock() FEEDBENCH_LOCKING(acquire_capability()) { mutex_.lock(); }
  void unlock() FEEDBENCH_LOCKING(release_capability()) { mutex_.unlock(); }

 private:
  friend class Condition;
  std::mutex mutex_;
};

/// Holds a Mutex for a scope.
class FEEDBENCH_LOCKING(scoped_lockable) MutexLock {
 public:
  explicit MutexLock(Mutex& mutex) FEEDBENCH_LOCKING(acquire_capability(mutex)) : mutex_(mutex) {
    mutex_.lock();
  }
  MutexLock(const MutexLock&) = delete;
  MutexLock& operator=(const MutexLock&) = delete;
  ~MutexLock() FEEDBENCH_LOCKING(release_capability()) { mutex_.unlock(); }

 private:
  Mutex& mutex_;
};

/// Lets go of a held Mutex for a scope.
class FEEDBENCH_LOCKING(scoped_lockable) MutexUnlock {
 public:
  explicit MutexUnlock(Mutex& mutex) FEEDBENCH_LOCKING(release_capability(mutex)) : mutex_(mutex) {
    mutex_.unlock();
  }
  MutexUnlock(const MutexUnlock&) = delete;
  MutexUnlock& operator=(const MutexUnlock&) = delete;
  ~MutexUnlock() FEEDBENCH_LOCKING(release_capability()) { mutex_.lock(); }

 private:
  Mutex& mutex_;
};

/// A condition variable. A wait may end early, so callers check their condition again.
class Condition {
 public:
  void wait(Mutex& mutex) FEEDBENCH_REQUIRES(mutex) {
    std::unique_lock lock(mutex.mutex_, std::adopt_lock);
    variable_.wait(lock);
    lock.release();
  }

  /// False if `deadline` has passed.
  bool wait_until(Mutex& mutex, Instant deadline) FEEDBENCH_REQUIRES(mutex) {
    // Where the C library cannot wait on the steady clock, the farthest deadline overflows.
    if (deadline == Instant::max()) return wait(mutex), true;
    std::unique_lock lock(mutex.mutex_, std::adopt_lock);
    const bool in_time = variable_.wait_until(lock, deadline) == std::cv_status::no_timeout;
    lock.release();
    return in_time;
  }

  void notify_one() { variable_.notify_one(); }
  void notify_all() { variable_.notify_all(); }

 private:
  std::condition_variable variable_;
};

}  // namespace feedbench

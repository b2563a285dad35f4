#pragma once

#include <chrono>
#include <ctime>
#include <limits>
#include <thread>

namespace feedbench {

using Clock = std::chrono::steady_clock;
using Duration = Clock::duration;
using Instant = Clock::time_point;

inline double to_seconds(Duration duration) {
  return std::chrono::duration<double>(duration).count();
}

inline Duration from_seconds(double seconds) {
  return std::chrono::duration_cast<Duration>(std::chrono::duration<double>(seconds));
}

inline double seconds_since(Instant start) { return to_seconds(Clock::now() - start); }

/// The time by which a job measures and waits. This one is the real time; a test overrides it, and
/// then need not sleep. Any thread may call it.
class TimeSource {
 public:
  virtual ~TimeSource() = default;

  virtual Instant now() const { return Clock::now(); }
  virtual void sleep_until(Instant instant) { std::this_thread::sleep_until(instant); }
  double seconds_since(Instant start) const { return to_seconds(now() - start); }

  static TimeSource& real() {
    static TimeSource source;
    return source;
  }
};

/// The time by which a job must be over, if there is one.
class Deadline {
 public:
  Deadline() = default;
  /// With 0 seconds there is none.
  explicit Deadline(double seconds, const TimeSource& clock = TimeSource::real())
      : clock_(seconds != 0 ? &clock : nullptr), start_(clock.now()), seconds_(seconds) {}

  explicit operator bool() const { return clock_ != nullptr; }
  /// Infinite without one, and negative once it has passed.
  double seconds_left() const {
    return *this ? seconds_ - clock_->seconds_since(start_)
                 : std::numeric_limits<double>::infinity();
  }

 private:
  const TimeSource* clock_ = nullptr;
  Instant start_;
  double seconds_ = 0;
};

/// CPU time of the calling thread, or with CLOCK_PROCESS_CPUTIME_ID of all threads.
inline double cpu_seconds_used(clockid_t clock = CLOCK_THREAD_CPUTIME_ID) {
  timespec used{};
  clock_gettime(clock, &used);
  return static_cast<double>(used.tv_sec) + static_cast<double>(used.tv_nsec) / 1e9;
}

/// `amount / whole`, or 0 when there is no whole: figures stay finite.
template <class Amount, class Whole>
double ratio(Amount amount, Whole whole) {
  return whole > 0 ? static_cast<double>(amount) / static_cast<double>(whole) : 0;
}

}  // namespace feedbench

#pragma once

#include <cstddef>

#include "feedbench/core/histogram.h"

namespace feedbench {

/// Times how long a training loop waits for a loader that is not ours. Header-only: it needs
/// nothing linked. One thread uses it. For a verdict and a report, give it to a Measurement.
///
///     WaitProbe probe;  // The clock starts here.
///     while (auto batch = probe.time([&] { return my_loader.next(); })) {
///       probe.count(batch->size());
///       train(*batch);
///     }
class WaitProbe {
 public:
  WaitProbe() = default;
  explicit WaitProbe(const TimeSource& clock) : clock_(&clock) {}

  /// Calls `fetch`, and returns what it returns.
  template <class Fetch>
  auto time(Fetch&& fetch) {
    begin_wait();
    auto batch = fetch();
    end_wait();
    return batch;
  }

  void begin_wait() { asked_ = clock_->now(); }
  void end_wait() { answered_ = clock_->now(); }

  /// Says that the latest wait brought a batch of `images`.
  void count(std::size_t images) {
    if (waits_.count == 0) first_batch_ = answered_ - started_;
    waits_.add(answered_ - asked_);
    images_ += images;
    largest_batch_ = std::max(largest_batch_, images);
  }

  const Histogram& waits() const { return waits_; }
  std::uint64_t images() const { return images_; }
  std::size_t largest_batch() const { return largest_batch_; }
  Duration first_batch() const { return first_batch_; }
  /// From the start to the end of the latest wait.
  double seconds() const { return to_seconds(answered_ - started_); }
  double images_per_s() const { return ratio(images_, seconds()); }
  double waiting_share() const { return ratio(waits_.total_seconds(), seconds()); }

 private:
  const TimeSource* clock_ = &TimeSource::real();
  Instant started_ = clock_->now();
  Instant asked_ = started_;
  Instant answered_ = started_;
  Duration first_batch_{};
  Histogram waits_;
  std::uint64_t images_ = 0;
  std::size_t largest_batch_ = 0;
};

}  // namespace feedbench

#pragma once

#include <algorithm>
#include <utility>

#include "feedbench/core/arithmetic.h"
#include "feedbench/loader/loader.h"

/// How an epoch's work is shared out, so that no one thread or lock fills as threads are added.
namespace feedbench {

/// How many small jobs a thread takes each time that it holds the lock: as many as last about
/// `wanted`, going by its latest ones.
class JobsPerTurn {
 public:
  JobsPerTurn(Duration wanted, std::size_t most) : wanted_(wanted), most_(most) {}

  std::size_t size() const { return size_; }

  void note(std::size_t jobs, Duration took) {
    // One slow turn may only mean that the thread had lost its CPU.
    const std::size_t fitting = wanted_ * jobs / std::max(took, Duration(1));
    size_ =
        std::clamp<std::size_t>(std::max(fitting, std::exchange(last_fitting_, fitting)), 1, most_);
  }

 private:
  Duration wanted_;
  std::size_t most_;
  std::size_t size_ = 1;
  std::size_t last_fitting_ = 1;
};

/// Between a thread's turns at the lock. A turn takes a microsecond or two, so all threads together
/// then hold it an eighth of the time.
inline Duration time_between_turns(int threads) {
  return std::chrono::microseconds(std::max(16 * threads, 100));
}

/// The default LoaderOptions::prefetch: the batch that waits, and slots for each thread's turn
/// of small images and one more.
inline std::size_t batches_ahead(std::size_t threads, std::size_t batch_size) {
  return 1 + divide_up(threads * (1 + std::clamp<std::size_t>(threads / 16, 1, 6)), batch_size);
}

/// Threads that drive an engine each. Fetching a small file takes up to a quarter of the time that
/// decoding it does; and an engine with few reads in flight wakes for each.
inline int fetchers_for(int decode_threads, const EngineChoice& engine) {
  constexpr int kThreadsPerFetcher = 4;
  constexpr int kLeastDepth = 4;
  const int wanted = std::min((decode_threads + kThreadsPerFetcher - 1) / kThreadsPerFetcher,
                              engine.depth / kLeastDepth);
  return std::clamp(wanted, 1, engine.most_engines);
}

}  // namespace feedbench

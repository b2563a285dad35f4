#pragma once

#include <utility>

#include "feedbench/core/random.h"
#include "loader/entry.h"

namespace feedbench {

/// Holds records back, up to a number or a size, and lets them go at random.
///
/// The records of one round all leave before any of the next. So the order within a round depends
/// on that round alone, and a resumed epoch need not read the rounds before. Not thread-safe.
class ShuffleBuffer {
 public:
  ShuffleBuffer(std::uint64_t most_records, std::uint64_t most_bytes, std::uint64_t seed)
      : most_records_(most_records), most_bytes_(most_bytes), latest_{Random(seed)} {}

  template <class Release>
  void push(Entry entry, const Release& release) {
    bytes_ += entry.bytes;
    latest_.held.push_back(std::move(entry));
    while (earlier_.held.size() + latest_.held.size() > most_records_ || bytes_ > most_bytes_)
      draw(earlier_.held.empty() ? latest_ : earlier_, release);
  }

  template <class Release>
  void begin_round(std::uint64_t seed, const Release& release) {
    while (!earlier_.held.empty()) draw(earlier_, release);
    earlier_ = std::exchange(latest_, {Random(seed)});
  }

  /// No more will be pushed.
  template <class Release>
  void close(const Release& release) {
    for (Round* round : {&earlier_, &latest_}) {
      while (!round->held.empty()) draw(*round, release);
    }
  }

 private:
  struct Round {
    Random random{0};
    Entries held;
  };

  template <class Release>
  void draw(Round& round, const Release& release) {
    Entries& held = round.held;
    if (held.size() > 1) std::swap(held[round.random.below(held.size())], held.back());
    bytes_ -= held.back().bytes;
    release(std::move(held.back()));
    held.pop_back();
  }

  std::uint64_t most_records_;
  std::uint64_t most_bytes_;
  std::uint64_t bytes_ = 0;
  Round earlier_;
  Round latest_;
};

}  // namespace feedbench

#pragma once

#include <cstdint>
#include <string_view>
#include <utility>

namespace feedbench {

/// SplitMix64. Unlike <random>'s distributions, it gives the same values with every standard
/// library.
class Random {
 public:
  explicit Random(std::uint64_t seed) : state_(seed) {}

  std::uint64_t next() {
    std::uint64_t z = state_ += 0x9E3779B97F4A7C15ULL;
    z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9ULL;
    z = (z ^ z >> 27) * 0x94D049BB133111EBULL;
    return z ^ z >> 31;
  }

  /// In [0, bound); `bound` is positive.
  std::uint64_t below(std::uint64_t bound) { return next() % bound; }

  /// In [low, high).
  double between(double low, double high) {
    return low + (high - low) * static_cast<double>(next() >> 11) * 0x1p-53;
  }

  template <class Sequence>
  void shuffle(Sequence& items) {
    for (auto n = items.size(); n > 1; --n) std::swap(items[n - 1], items[below(n)]);
  }

 private:
  std::uint64_t state_;
};

/// A seed that depends on both arguments.
inline std::uint64_t mix_seed(std::uint64_t seed, std::uint64_t salt) {
  return Random(Random(seed).next() ^ salt).next();
}

/// The same on every machine and in every release, so it may be stored.
inline std::uint64_t hash_text(std::uint64_t hash, std::string_view text) {
  for (const char c : text)
    hash = (hash ^ static_cast<std::uint8_t>(c)) * 0x100000001B3ULL;  // FNV-1a.
  return mix_seed(hash, text.size());
}

}  // namespace feedbench

#pragma once

#include <cstdint>
#include <cstring>
#include <span>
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

  /// With noise, which no layer below can store in less than it is given.
  void fill(std::span<std::uint8_t> bytes) {
    std::size_t at = 0;
    for (; at + 8 <= bytes.size(); at += 8) {
      const std::uint64_t word = next();
      std::memcpy(&bytes[at], &word, 8);
    }
    for (; at < bytes.size(); ++at) bytes[at] = static_cast<std::uint8_t>(next());
  }

  /// Gives each page of noise a new first word. That is far quicker, and still no two are the same.
  void renew_pages(std::span<std::uint8_t> pages) {
    for (std::size_t at = 0; at + 8 <= pages.size(); at += 4096) fill(pages.subspan(at, 8));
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

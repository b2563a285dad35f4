#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace feedbench::baseline {

inline constexpr std::size_t kGroupBlocks = 16;

/// Neighbouring blocks, each of 64 coefficients in zigzag order. Each gets a SIMD lane.
using BlockGroup = std::array<const std::int16_t*, kGroupBlocks>;

/// Where the n-th coefficient in zigzag order lies in its block, row by row.
inline constexpr std::array<std::uint8_t, 64> kZigzag = [] {
  std::array<std::uint8_t, 64> places{};
  std::size_t n = 0;
  for (int diagonal = 0; diagonal < 15; ++diagonal) {
    for (int step = 0; step <= diagonal; ++step) {
      const int y = diagonal % 2 == 1 ? step : diagonal - step;
      if (y < 8 && diagonal - y < 8) places[n++] = static_cast<std::uint8_t>(y * 8 + diagonal - y);
    }
  }
  return places;
}();

/// A quantisation table, row by row, with the IDCT's own scaling folded in.
using Multipliers = std::array<float, 64>;

/// `across` and `down` are the pixels that a block becomes: 2, 4 or 8.
Multipliers make_multipliers(const std::uint16_t* quantisers, std::size_t across, std::size_t down);

/// Writes the group's 16 blocks side by side at `out`. Below 8,
/// each pixel is the mean of those that it stands for, as with libjpeg's scaled decoding.
void inverse_dct(const BlockGroup& group, const Multipliers& multipliers, std::size_t across,
                 std::size_t down, std::uint8_t* out, std::size_t stride);

/// The inputs of the exact IDCT that share a multiplication.
inline constexpr std::array<std::array<std::size_t, 2>, 4> kPairs = {
    {{0, 4}, {2, 6}, {1, 3}, {5, 7}}};

/// For each column of a quantisation table, those pairs of its rows, each in one number.
using PairedQuantisers = std::array<std::int32_t, 32>;
PairedQuantisers pair_quantisers(const std::uint16_t* quantisers);

/// The same at full size, to the very bytes of libjpeg's accurate integer IDCT. False if a value is
/// so far out of range that libjpeg's own implementations disagree.
bool exact_inverse_dct(const BlockGroup& group, const PairedQuantisers& quantisers,
                       std::uint8_t* out, std::ptrdiff_t stride);

}  // namespace feedbench::baseline

#pragma once

#include "decode/huffman.h"

namespace feedbench::baseline {

/// Decodes up to two coefficients, magnitude bits included, with one look-up.
struct PairTable {
  static constexpr int kBits = 11;
  static constexpr int kMostLength = 19;  ///< Of the entries in the tables.
  /// A place outside every block: decode by other means.
  static constexpr std::uint8_t kUnknown = 64;

  /// Places count from the block's next one, in zigzag order. A lone symbol is first and last.
  struct alignas(8) Entry {
    std::uint8_t length;  ///< In bits.
    std::uint8_t first_place;
    std::uint8_t last_place;
    std::uint8_t rest_of_block;  ///< 63 after an EOB code, and otherwise 0.
    std::int16_t first_value;
    /// The last value is this plus all the entry's bits, as a number. So of its magnitude only the
    /// first bit, which gives the sign, must lie within the look-up.
    std::int16_t bias;
  };
  using Entries = std::array<Entry, 1 << kBits>;

  /// Fills the entries from `codes`.
  void build();

  /// For the one symbol at the top of `bits`. An invalid one is kUnknown.
  Entry one_symbol(std::uint64_t bits, bool is_dc) const;

  Entries at_start{};  ///< A DC code, then an AC code.
  Entries inside{};    ///< AC codes.
  Codes codes;
};

}  // namespace feedbench::baseline

#include "decode/pair_table.h"

#include <algorithm>

namespace feedbench::baseline {
namespace {

using Entry = PairTable::Entry;

constexpr int kIndexBits = PairTable::kBits;
constexpr std::size_t kEntries = 1 << kIndexBits;

struct Single {
  Entry entry{1, PairTable::kUnknown, PairTable::kUnknown, 0, 0, 0};
  int deciding_bits = kIndexBits + 1;  // Its code and its sign.
};

[[gnu::always_inline]] inline Single decode_single(const Codes& codes, std::uint64_t bits,
                                                   bool is_dc) {
  const Symbol symbol = (is_dc ? codes.dc : codes.ac).decode(bits);
  const unsigned size = symbol.value & 15U;
  const auto run = static_cast<std::uint8_t>(symbol.value >> 4);
  const bool is_defined = is_dc ? symbol.value <= kMaxDcBits : size != 0 || run == 0 || run == 15;
  if (symbol.length == 0 || !is_defined) return {};
  const int length = symbol.length + static_cast<int>(size);
  const int value = coefficient(bits << symbol.length, size);
  return {{static_cast<std::uint8_t>(length), run, run,
           static_cast<std::uint8_t>(!is_dc && symbol.value == 0 ? 63 : 0),
           static_cast<std::int16_t>(value),
           static_cast<std::int16_t>(static_cast<std::uint64_t>(value) - (bits >> (64 - length)))},
          symbol.length + (size > 0 ? 1 : 0)};
}

// The one symbol that `index` starts with, if the index decides it.
Single single_at(const Codes& codes, std::size_t index, bool is_dc) {
  const Single single = decode_single(codes, std::uint64_t{index} << (64 - kIndexBits), is_dc);
  return single.deciding_bits <= kIndexBits && single.entry.length <= PairTable::kMostLength
             ? single
             : Single();
}

// How many indexes in a row start with the same `bits` bits.
std::size_t alike(int bits) { return std::size_t{1} << std::max(kIndexBits - bits, 0); }

void fill_pairs(const Codes& codes, bool is_dc, const std::array<Single, kEntries>& seconds,
                PairTable::Entries& entries) {
  for (std::size_t index = 0; index < kEntries;) {
    const Single single = single_at(codes, index, is_dc);
    const Entry first = single.entry;
    const int bits = first.length;
    const std::size_t count = alike(std::max(bits, single.deciding_bits));
    const auto next = static_cast<std::uint8_t>(first.last_place + 1);
    const std::size_t first_bits = index / count;
    const bool has_second = count > 1 && first.rest_of_block == 0;
    if (!has_second) std::fill_n(&entries[index], count, first);
    for (std::size_t rest = 0; has_second && rest < count; ++rest) {
      const auto& [second, deciding_bits] = seconds[rest << bits];
      entries[index + rest] =
          bits + deciding_bits > kIndexBits
              ? first
              : Entry{static_cast<std::uint8_t>(bits + second.length),
                      first.first_place,
                      static_cast<std::uint8_t>(next + second.last_place),
                      second.rest_of_block,
                      first.first_value,
                      static_cast<std::int16_t>(second.bias - (first_bits << second.length))};
    }
    index += count;
  }
}

}  // namespace

Entry PairTable::one_symbol(std::uint64_t bits, bool is_dc) const {
  return decode_single(codes, bits, is_dc).entry;
}

void PairTable::build() {
  std::array<Single, kEntries> singles;
  for (std::size_t index = 0; index < kEntries;) {
    Single single = single_at(codes, index, false);
    const std::size_t count = alike(single.deciding_bits);
    // So that a pair which the index decides is also short enough.
    single.deciding_bits =
        std::max(single.deciding_bits, single.entry.length + kIndexBits - PairTable::kMostLength);
    std::fill_n(&singles[index], count, single);
    index += count;
  }
  fill_pairs(codes, true, singles, at_start);
  fill_pairs(codes, false, singles, inside);
}

}  // namespace feedbench::baseline

#include "decode/huffman.h"

#include <algorithm>
#include <numeric>

namespace feedbench::baseline {
namespace {

std::string bytes_of(const JHUFF_TBL& table) {
  const int symbols = std::min(std::accumulate(table.bits + 1, table.bits + 17, 0), 256);
  return std::string(table.bits + 1, table.bits + 17)
      .append(table.huffval, table.huffval + symbols);
}

}  // namespace

bool Code::assign(const JHUFF_TBL& table) {
  short_codes_.fill({});
  std::copy_n(table.huffval, values_.size(), values_.begin());
  std::uint32_t code = 0;
  std::uint32_t index = 0;
  for (std::size_t length = 1; length <= 16; ++length, code *= 2) {
    const std::uint32_t count = table.bits[length];
    // As in libjpeg, no code may be all ones.
    if (index + count > values_.size() || (count > 0 && code + count >= 1U << length)) return false;
    shift_[length] = index - code;
    for (std::uint32_t i = 0; i < count && length <= kShortBits; ++i) {
      std::fill_n(&short_codes_[(code + i) << (kShortBits - length)], 1U << (kShortBits - length),
                  Symbol{static_cast<std::uint8_t>(length), values_[index + i]});
    }
    index += count;
    limit_[length] = code += count;
  }
  return true;
}

Symbol Code::decode_long(std::uint64_t bits) const {
  // Counting the lengths that are too short needs no branch, and these codes come unpredictably.
  std::size_t length = kShortBits + 1;
  for (std::size_t tried = length; tried <= 16; ++tried)
    length += bits >> (64 - tried) >= limit_[tried] ? 1 : 0;
  if (length > 16) return {};
  const auto code = static_cast<std::uint32_t>(bits >> (64 - length));
  return {static_cast<std::uint8_t>(length), values_[code + shift_[length]]};
}

Codes::Change Codes::assign(const JHUFF_TBL& dc_table, const JHUFF_TBL& ac_table) {
  std::string source = bytes_of(dc_table) + bytes_of(ac_table);
  if (source == source_) return Change::none;
  source_.clear();
  if (!dc.assign(dc_table) || !ac.assign(ac_table)) return Change::unusable;
  // libjpeg refuses such a symbol even where the scan never uses it.
  const std::string dc_symbols = bytes_of(dc_table).substr(16);
  if (std::any_of(dc_symbols.begin(), dc_symbols.end(),
                  [](std::uint8_t bits) { return bits > 15; }))
    return Change::unusable;
  source_ = std::move(source);
  return Change::changed;
}

}  // namespace feedbench::baseline

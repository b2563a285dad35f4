#pragma once

#include <vector>

#include "feedbench/core/record.h"

namespace feedbench {

/// Of a Record itself. Not its `sizeof`, since the order of a shuffle depends on this.
inline constexpr std::uint64_t kOverheadBytes = 256;

/// About what a record that owns its image takes.
inline std::uint64_t memory_of(const Record& record) {
  std::uint64_t bytes = kOverheadBytes + record.image.size();
  if (!record.extras) return bytes;
  for (const SampleField& field : record.extras->fields) bytes += field.size_bytes();
  return bytes;
}

/// A record or a gap on its way through the queues. They need not look at the record itself, which
/// would be a cache miss under their lock.
struct Entry {
  Entry() = default;
  /// `counted` are the places that its unit has taken so far.
  Entry(Record&& given, std::uint32_t& counted)
      : place_in_unit(counted++),
        unit(given.unit),
        bytes(memory_of(given)),
        record(std::make_unique<Record>(std::move(given))) {}
  Entry(Gap given, std::uint32_t of_unit, std::uint32_t& counted)
      : is_notice(!given.is_loss),
        place_in_unit(counted),
        unit(of_unit),
        bytes(kOverheadBytes),
        gap(std::make_unique<Gap>(std::move(given))) {
    counted += is_notice ? 0 : 1;
  }

  bool is_notice = false;  ///< It takes no place.
  bool is_repeat = false;  ///< It is here only to make the ranks' shares equal.
  std::uint32_t place_in_unit = 0;
  std::uint32_t unit = 0;
  std::uint64_t bytes = 0;
  std::unique_ptr<Record> record;  ///< One of these two is set.
  std::unique_ptr<Gap> gap;
  std::uint64_t position = 0;  ///< Once it has its place in the final order.
};

using Entries = std::vector<Entry>;

}  // namespace feedbench

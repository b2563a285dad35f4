#pragma once

#include <vector>

#include "feedbench/core/record.h"

namespace feedbench {

/// About what a record that owns its image takes.
inline std::uint64_t memory_of(const Record& record) {
  // With the Record itself. Not its `sizeof`, since the order of a shuffle depends on this.
  constexpr std::uint64_t kOverheadBytes = 256;
  std::uint64_t bytes = kOverheadBytes + record.image.size();
  if (!record.extras) return bytes;
  for (const SampleField& field : record.extras->fields) bytes += field.size_bytes();
  return bytes;
}

/// A record on its way through the queues. They need not look at the record itself, which would be
/// a cache miss under their lock.
struct Entry {
  Entry() = default;
  /// `counted` are the records of its unit so far, without notices.
  Entry(Record&& given, std::uint32_t& counted)
      : is_notice(given.notice),
        place_in_unit(counted),
        unit(given.unit),
        bytes(memory_of(given)),
        record(std::make_unique<Record>(std::move(given))) {
    counted += is_notice ? 0 : 1;
  }

  bool is_notice = false;
  bool is_repeat = false;  ///< It is here only to make the ranks' shares equal.
  std::uint32_t place_in_unit = 0;
  std::uint32_t unit = 0;
  std::uint64_t bytes = 0;
  std::unique_ptr<Record> record;
  std::uint64_t position = 0;  ///< Once it has its place in the final order.
};

using Entries = std::vector<Entry>;

}  // namespace feedbench

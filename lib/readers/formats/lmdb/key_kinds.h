#pragma once

#include "feedbench/readers/shard_reader.h"
#include "readers/formats/lmdb/tree.h"

namespace feedbench::lmdb {

/// Which entries are samples, told from a few values. Keys that differ only in their digits are of
/// one kind, as "image-000000001" and "image-000000002" are, and equal digits make one sample.
struct KeyKinds {
  struct Field {
    std::string name;
    std::vector<std::uint32_t> entries;  ///< For each of `samples`, or kNoEntry.
  };
  static constexpr std::uint32_t kNoEntry = UINT32_MAX;

  /// Throws UsageError if there is no image, or an option names no kind.
  KeyKinds(const Entries& entries, const ShardBytes& file, const ShardOptions& options);

  std::vector<std::uint32_t> samples;  ///< Entries, in their order.
  std::vector<std::string> image_kinds;
  std::vector<Field> fields;
  std::optional<std::size_t> label;  ///< Among `fields`.
  std::size_t ignored = 0;
};

}  // namespace feedbench::lmdb

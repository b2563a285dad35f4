#pragma once

#include "readers/formats/arrow/schema.h"

namespace feedbench::arrow {

/// Where the arrays of a record batch lie.
struct Batch {
  struct Node {
    std::uint64_t length;
    std::uint64_t nulls;
  };
  struct Place {
    std::uint64_t offset;  ///< In the file.
    std::uint64_t size;
  };

  /// Throws Damage.
  Batch(const Table& batch, Place body);

  std::uint64_t rows = 0;
  Codec codec = Codec::none;
  std::vector<Node> nodes;
  std::vector<Place> buffers;
};

/// The runs of one column in one batch, with rows counted from 0. It reads the offsets and the
/// nulls, but no value. With a dictionary, they give indices. Throws Damage.
std::vector<RowRun> runs_in_batch(const Batch& batch, const Leaf& leaf, const ShardBytes& file,
                                  const Decompressor& decompressor);

}  // namespace feedbench::arrow

#pragma once

#include "readers/formats/arrays/filters.h"
#include "readers/formats/arrays/storage.h"

namespace feedbench::arrays {

struct Chunk {
  std::uint64_t offset = 0;
  std::uint32_t size = 0;  ///< 0 if it was never written.
  std::uint32_t skipped_filters = 0;
};

/// An array that is cut into boxes of one shape. Those at its edges reach past it.
struct ChunkLayout {
  /// How many lie along each axis.
  ArrayShape grid() const;

  ArrayShape shape;
  std::vector<std::uint64_t> sides;  ///< One for each of its own. None is 0.
  std::vector<Filter> filters;
  std::string fill;  ///< The value where nothing was written.
  std::vector<Chunk>
      chunks;  ///< With the grid's last index running fastest. Any after them are not written.
};

/// Throws Damage if a chunk is past the limit, or past the file's end.
StoragePointer chunked_storage(const ShardBytes& file, ChunkLayout layout,
                               const Decompressor& decompressor);

}  // namespace feedbench::arrays

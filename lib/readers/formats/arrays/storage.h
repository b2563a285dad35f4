#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "feedbench/core/array.h"
#include "feedbench/readers/shard_reader.h"
#include "readers/formats/codecs.h"
#include "readers/formats/shard_bytes.h"

/// How an array's values lie in its file.
namespace feedbench::arrays {

/// Along the first axis.
struct Rows {
  std::uint64_t end() const { return first + count; }

  std::uint64_t first = 0;
  std::uint64_t count = 0;
};

struct ByteRange {
  std::uint64_t offset = 0;
  std::uint64_t size = 0;
};

/// Any thread may call it.
class Storage {
 public:
  virtual ~Storage() = default;

  /// What must be read of the file for those rows.
  virtual std::vector<ByteRange> ranges_of(Rows rows) const = 0;

  /// Their values as they are in memory, from the whole of each of those ranges. Without an owner,
  /// they lie in the first. Throws Damage.
  virtual HeldBytes values_of(Rows rows, std::span<const Bytes> fetched) const = 0;

  /// The first row after `row` that can be read without it. It may lie past the last.
  virtual std::uint64_t end_of_block(std::uint64_t row) const { return row + 1; }

  /// The rows that NumPy or h5py must go through to get one.
  virtual std::uint64_t rows_in_chunk() const { return 1; }
};

using StoragePointer = std::shared_ptr<const Storage>;

struct StoredArray {
  std::string name;  ///< Empty for the one of a .npy file.
  ArrayShape shape;
  std::string refusal;  ///< Why its values cannot be read; empty if they can.
  /// Finds its values, to be read `by_rows` or only whole. Throws Damage, or Error if a read fails.
  std::function<StoragePointer(bool by_rows)> locate;
  std::uint32_t file = 0;  ///< The reader's number for it.
};

/// What the files of one data set share.
struct ArrayContext {
  ShardOptions options;
  Decompressor decompressor{options.limits};
};

/// Lists a file's arrays, which must not outlive `context`. Throws as StoredArray::locate does.
using OpenArrayFile = std::vector<StoredArray> (*)(const ShardBytes& file,
                                                   const ArrayContext& context);

/// Of all values from `offset` on. Throws Damage if the file ends first.
StoragePointer contiguous_storage(const ShardBytes& file, std::uint64_t offset,
                                  const ArrayShape& shape);

/// Of values that have been read.
StoragePointer storage_in_memory(HeldBytes values, const ArrayShape& shape);

/// Of `stored`, whose values have the other byte order or the first index running fastest.
StoragePointer reordered_storage(StoragePointer stored, const ArrayShape& shape, bool is_big_endian,
                                 bool is_fortran, const Decompressor& decompressor);

/// All values, read on the calling thread. Throws as StoredArray::locate does.
HeldBytes read_all(const ShardBytes& file, const Storage& storage, const ArrayShape& shape);

/// One axis of a box of values that is copied. Its steps are in bytes.
struct CopiedAxis {
  std::uint64_t count;
  std::uint64_t from_step;
  std::uint64_t to_step;
};

void copy_box(std::vector<CopiedAxis> axes, std::uint64_t value_bytes, const std::uint8_t* from,
              std::uint8_t* to);

}  // namespace feedbench::arrays

#pragma once

#include <functional>
#include <vector>

#include "readers/formats/codecs.h"

/// What Parquet and Arrow have in common: columns whose rows lie in ranges of the file.
namespace feedbench {

/// Never just over 1 MiB: see RangeReader.
inline constexpr std::uint64_t kRunBytes = (1 << 20) - 8192;
/// The most that one run may claim to hold. A few bytes can stand for any number of equal values.
inline constexpr std::uint64_t kMostValuesInRun = 1 << 24;

enum class ValueType : std::uint8_t { bytes, text, integer, float32, float64, other };

/// A leaf of the schema.
struct Column {
  std::string name;  ///< With dots between nested names, as "image.bytes".
  ValueType type = ValueType::other;
  int list_depth = 0;
};

/// The values of consecutive rows, in the one vector that suits their type. Nulls are left out, and
/// lists are flattened.
struct Cells {
  std::size_t values() const { return blobs.size() + integers.size() + reals.size(); }
  std::size_t begin_of(std::size_t row) const { return row == 0 ? 0 : row_ends[row - 1]; }
  bool is_null(std::size_t row) const { return begin_of(row) == row_ends[row]; }
  void end_row() { row_ends.push_back(static_cast<std::uint32_t>(values())); }

  /// Throws Damage if `from` has no such value.
  void append_value(const Cells& from, std::uint64_t index) {
    require_sound(index < from.values(), "an index into a dictionary");
    if (!from.blobs.empty()) blobs.push_back(from.blobs[index]);
    if (!from.integers.empty()) integers.push_back(from.integers[index]);
    if (!from.reals.empty()) reals.push_back(from.reals[index]);
  }

  std::vector<std::uint32_t> row_ends;
  /// In a list of lists: the values with which an innermost list starts.
  std::vector<std::uint32_t> list_starts;
  std::vector<Bytes> blobs;
  std::vector<std::int64_t> integers;
  std::vector<double> reals;
  /// Of blobs that do not lie in the bytes that were decoded.
  std::vector<std::shared_ptr<const void>> owners;
};

/// Rows of one column that one read brings.
struct RowRun {
  std::uint64_t first_row = 0;
  std::uint32_t rows = 0;
  std::uint64_t offset = 0;
  std::uint64_t size = 0;
  /// Takes all `size` bytes, and gives exactly `rows` rows. Throws Damage.
  std::function<Cells(Bytes)> decode;
};

/// Its constructor reads the metadata, and throws Damage, or UsageError for what is sound but not
/// supported. Any thread may call it afterwards.
class ColumnFile {
 public:
  virtual ~ColumnFile() = default;

  /// All the column's rows, in order. It may read more metadata, and throws as the constructor
  /// does.
  virtual std::vector<RowRun> runs(std::size_t column) const = 0;

  std::vector<Column> columns;
  std::uint64_t rows = 0;
  std::string features;  ///< The JSON that `datasets` stores under "huggingface".
  std::string damage;    ///< Why more rows cannot be reached; empty if there are none.
};

using OpenColumnFile = std::unique_ptr<ColumnFile> (*)(const ShardBytes&, const Decompressor&);

/// Reads and decodes `run`. The result keeps its bytes alive.
inline Cells read_run(const ShardBytes& file, const RowRun& run) {
  const HeldBytes stored = file.read(run.offset, run.size);
  Cells cells = run.decode(stored.bytes);
  if (!cells.blobs.empty()) cells.owners.push_back(stored.owner);
  return cells;
}

}  // namespace feedbench

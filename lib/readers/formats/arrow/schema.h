#pragma once

#include "readers/formats/arrow/flatbuffer.h"
#include "readers/formats/columnar/column_file.h"

namespace feedbench::arrow {

/// How one array is stored. A batch lists a node for each array and its buffers, depth first. The
/// first buffer says which values are null.
struct Array {
  std::size_t node = 0;
  std::size_t buffer = 0;
  /// 4 or 8 if its second buffer has offsets, into its data or its child.
  unsigned offset_bytes = 0;
  /// Without offsets: a list's length, or a value's bytes, which is 0 for single bits.
  std::uint64_t fixed_size = 0;
  bool is_signed = false;
  ValueType type = ValueType::other;
};

struct Leaf {
  std::vector<Array> lists;  ///< That it lies in, the outermost first.
  Array values;              ///< With a dictionary, the indices into it.
  std::optional<std::int64_t> dictionary;
  Array dictionary_values;
};

struct Schema {
  /// Throws Damage, or UsageError with the reason alone.
  explicit Schema(const Table& schema);

  std::vector<Column> columns;
  std::vector<Leaf> leaves;
  std::string features;
};

}  // namespace feedbench::arrow

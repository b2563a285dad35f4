#pragma once

#include "readers/formats/columnar/column_file.h"

/// The structures of parquet.thrift, with the fields that reading needs. Parsing throws Damage.
namespace feedbench::parquet {

enum class Physical : std::uint8_t { boolean, int32, int64, int96, float32, float64, bytes, fixed };

enum Encoding : std::uint8_t {
  kPlain = 0,
  kPlainDictionary = 2,
  kRle = 3,
  kDeltaIntegers = 5,
  kDeltaLengths = 6,
  kDeltaBytes = 7,
  kRleDictionary = 8,
  kByteStreamSplit = 9,
};

inline bool uses_dictionary(std::uint64_t encoding) {
  return encoding == kPlainDictionary || encoding == kRleDictionary;
}

/// How a column's values are stored.
struct Leaf {
  Physical physical = Physical::bytes;
  std::uint64_t fixed_bytes = 0;
  bool is_unsigned = false;
  unsigned max_definition = 0;
  unsigned max_repetition = 0;
};

/// One column of one row group.
struct Chunk {
  std::uint64_t codec = 0;
  std::uint64_t offset = 0;
  std::uint64_t size = 0;
  std::uint64_t index_offset = 0;
  std::uint64_t index_size = 0;
  /// The data pages that need the dictionary, which come first. Unset if the writer does not say.
  std::optional<std::uint64_t> dictionary_users;
};

struct RowGroup {
  std::uint64_t rows = 0;
  std::vector<Chunk> chunks;
};

struct Footer {
  explicit Footer(Bytes bytes);

  std::vector<Column> columns;
  std::vector<Leaf> leaves;
  std::vector<RowGroup> groups;
  std::uint64_t rows = 0;
  std::string features;
  bool is_encrypted = false;
};

struct PageHeader {
  enum Type : std::uint8_t { kData = 0, kDictionary = 2, kDataV2 = 3 };

  /// Takes it off the front.
  explicit PageHeader(ByteCursor& cursor);

  bool is_data() const { return type == kData || type == kDataV2; }

  std::uint64_t type = kData;
  std::uint64_t raw_bytes = 0;
  std::uint64_t stored_bytes = 0;
  std::optional<std::uint32_t> crc;
  std::uint64_t values = 0;
  std::uint64_t encoding = kPlain;
  // Only in version 2, whose levels are never compressed.
  std::uint64_t definition_bytes = 0;
  std::uint64_t repetition_bytes = 0;
  bool is_compressed = true;
};

/// A data page of a chunk, with its header.
struct PagePlace {
  std::uint64_t offset = 0;
  std::uint64_t size = 0;
  std::uint64_t first_row = 0;  ///< In its row group.
  bool needs_dictionary = false;
};

std::vector<PagePlace> parse_offset_index(Bytes bytes);

}  // namespace feedbench::parquet

#pragma once

#include <map>

#include "feedbench/readers/shard_reader.h"
#include "readers/formats/columnar/column_file.h"

namespace feedbench {

/// What `datasets` says of a file's top columns.
struct DeclaredFeatures {
  /// Empty unless `json` is such a description.
  explicit DeclaredFeatures(const std::string& json);

  std::vector<std::string> images;
  std::map<std::string, std::vector<std::string>> classes;  ///< By label column.
};

/// By their names.
struct ColumnChoice {
  std::string image;
  std::string label;                     ///< Empty if there is none.
  std::string key;                       ///< Where `datasets` has the image's file name.
  std::vector<std::string> other_blobs;  ///< The names of the other fields of bytes.
  std::vector<std::string> notes;
  bool has_named_classes = false;  ///< The label is text, and each text is a class.
};

/// Throws NoImagesError or UsageError, with the columns that there are.
ColumnChoice choose_columns(const ColumnFile& file, const ShardBytes& bytes,
                            const ShardOptions& options);

std::optional<std::size_t> find_column(const ColumnFile& file, const std::string& name);

/// Without the ".bytes" that `datasets` puts after an image's.
std::string field_name_of(const Column& column);

}  // namespace feedbench

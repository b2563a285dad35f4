#pragma once

#include "feedbench/readers/shard_reader.h"
#include "readers/formats/columnar/column_file.h"

namespace feedbench {

/// Format::open for files of columns. It reads the metadata and the labels. Each run of the image
/// column is then a range, and a record's offset is its row in the file.
std::shared_ptr<const Reader> open_column_files(OpenColumnFile open, FileTable shards,
                                                const ShardOptions& options,
                                                std::vector<std::string>& notes);

}  // namespace feedbench

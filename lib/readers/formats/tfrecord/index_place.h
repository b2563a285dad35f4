#pragma once

#include "feedbench/readers/shard_reader.h"

namespace feedbench::tfrecord {

/// The index of the shard at `path` in `folder`, which ends in a slash, or beside the shard if that
/// is empty.
std::optional<std::string> read_index_text(const Store& store, const std::string& path,
                                           const std::string& folder);

/// The folder that the options name. Or else, if the first shard has no index beside it, one nearby
/// that is named for indexes and has it. Throws UsageError if a named one has no index for it.
std::string find_index_folder(const FileTable& shards, const ShardOptions& options);

}  // namespace feedbench::tfrecord

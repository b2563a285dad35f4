#pragma once

#include "feedbench/readers/scan.h"
#include "feedbench/readers/shard_reader.h"

/// Turns shards that can only be read from their start into ones whose records' places are known.
namespace feedbench {

/// How one format's index is made.
struct Indexer {
  std::string recipe;  ///< All that decides the text, besides the shard's bytes.
  StreamOpener open;
  std::function<void(const Record& record, std::string& index)> append;
};

/// The text of an index for each of `files` among `shards`; empty for one that is compressed.
std::vector<std::string> build_indexes(const FileTable& shards, std::span<const std::size_t> files,
                                       const ShardOptions& options, const Indexer& indexer);

/// Whether indexes for the reader's streams are worth reading all of them first. They are not if
/// there are very many bytes in many shards, whose classes are mixed already.
bool needs_indexes(const Reader& reader, const Store& store);

/// The options that decide which records a stream has, as text.
std::string parsing_recipe(std::string_view format, const ShardOptions& options);

}  // namespace feedbench

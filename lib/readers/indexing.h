#pragma once

#include "feedbench/readers/scan.h"
#include "feedbench/readers/shard_reader.h"
#include "readers/seek_points.h"

/// Turns shards that can only be read from their start into ones whose records' places are known.
namespace feedbench {

/// How one format's index is made.
struct Indexer {
  std::string recipe;  ///< All that decides the text, besides the shard's bytes.
  std::function<std::unique_ptr<RecordStream>(ChunkSource& source)> open;
  std::function<std::string(const Record&)> line_of_record;
  std::function<std::string(const Gap&)> line_of_gap;
};

struct ShardIndex {
  std::string text;                               ///< Empty if there is none.
  std::uint64_t shard_bytes = 0;                  ///< Inflated, as the places in the text are.
  std::shared_ptr<const SeekPoints> seek_points;  ///< Of a compressed shard.
};

/// An index for each of the `streams`, which are whole files among `shards`.
std::vector<ShardIndex> build_indexes(const FileTable& shards, std::span<const Unit> streams,
                                      const ShardOptions& options, const Indexer& indexer);

/// Whether indexes for the reader's streams are worth reading all of them first. They are not if
/// there are very many bytes in many shards, whose classes are mixed already.
bool needs_indexes(const Reader& reader, const Store& store);

/// The options that decide which records a stream has, as text.
std::string parsing_recipe(std::string_view format, const ShardOptions& options);

}  // namespace feedbench

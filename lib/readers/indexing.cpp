#include "readers/indexing.h"

#include <fmt/format.h>

#include "feedbench/core/arithmetic.h"
#include "readers/byte_stream.h"
#include "readers/formats/label_list.h"
#include "readers/store_source.h"

namespace feedbench {
namespace {

// A few minutes of a cloud disk.
constexpr std::uint64_t kMostBytesAlwaysIndexed = std::uint64_t{32} << 30;
// With so many, a new order of the shards is a new order of the data.
constexpr std::size_t kManyStreams = 128;
constexpr std::size_t kHeadsSurveyed = 8;
constexpr std::size_t kRecordsOfHead = 64;

bool is_compressed_shard(const Store& store, const std::string& path) {
  StoreSource source(store, path, kPageBytes);
  ByteStream bytes(source, Limits().max_inflate_bytes);
  bytes.peek(1);
  return bytes.is_compressed();
}

std::vector<std::int64_t> labels_of_heads(const Reader& reader, const Store& store,
                                          const std::vector<std::size_t>& streams) {
  std::vector<std::int64_t> labels;
  for (std::size_t head = 0; head < kHeadsSurveyed; ++head) {
    std::size_t seen = 0;
    scan_unit(reader, store, streams[head * streams.size() / kHeadsSurveyed],
              [&](const std::vector<Record>& records, std::uint64_t /*read_bytes*/) {
                for (const Record& record : records) {
                  if (seen++ < kRecordsOfHead) labels.push_back(record.label);
                }
                return seen < kRecordsOfHead;
              });
  }
  return labels;
}

}  // namespace

std::vector<std::string> build_indexes(const FileTable& shards, std::span<const std::size_t> files,
                                       const ShardOptions& options, const Indexer& indexer) {
  const Store& store = *options.store;
  std::vector<std::string> paths;
  for (const std::size_t file : files) paths.push_back(shards.path(file));
  const auto scan = [&](std::size_t i, const std::stop_token& stop) {
    std::string index;
    if (is_compressed_shard(store, paths[i])) return index;
    scan_stream(store, paths[i], indexer.open,
                [&](const std::vector<Record>& records, std::uint64_t /*read_bytes*/) {
                  for (const Record& record : records) indexer.append(record, index);
                  return !stop.stop_requested();
                });
    return index;
  };
  return scan_once(store, paths, "index " + indexer.recipe, scan, options.on_wait);
}

bool needs_indexes(const Reader& reader, const Store& store) {
  std::vector<std::size_t> streams;
  std::uint64_t bytes = 0;
  for (std::size_t unit = 0; unit < reader.units().size(); ++unit) {
    if (reader.units()[unit].kind != Unit::Kind::stream) continue;
    streams.push_back(unit);
    bytes += reader.units()[unit].size;
  }
  if (bytes <= kMostBytesAlwaysIndexed || streams.size() < kManyStreams) return !streams.empty();
  return is_sorted_by_label(labels_of_heads(reader, store, streams));
}

std::string parsing_recipe(std::string_view format, const ShardOptions& options) {
  return fmt::format("{} 1 {:?} {:?} {} {} {}", format, options.image_key, options.label_key,
                     options.opaque, options.limits.max_record_bytes,
                     options.limits.max_inflate_bytes);
}

}  // namespace feedbench

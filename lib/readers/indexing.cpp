#include "readers/indexing.h"

#include <fmt/format.h>

#include <bit>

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

// A small set needs enough ranges to mix, and a large one's points must fit in memory. In powers of
// two, so that a few more shards do not call for new indexes.
std::uint64_t seek_spacing_for(std::uint64_t bytes) {
  constexpr std::uint64_t kFewestPoints = 128;
  constexpr std::uint64_t kMostPoints = 8192;
  constexpr std::uint64_t kLeastSpacing = 64 << 10;
  constexpr std::uint64_t kUsualSpacing = 1 << 20;
  return std::bit_ceil(std::max(std::clamp(bytes / kFewestPoints, kLeastSpacing, kUsualSpacing),
                                bytes / kMostPoints));
}

// A compressed shard's seek points come before its index. Empty if its compression is damaged.
std::string scan_for_index(const std::string& path, const ShardOptions& options,
                           const Indexer& indexer, std::uint64_t spacing,
                           const std::stop_token& stop) {
  const Store& store = *options.store;
  StoreSource stored(store, path, 64 << 10);
  std::optional<SeekPointFinder> inflated;
  if (is_compressed_shard(store, path))
    inflated.emplace(stored, spacing, options.limits.max_inflate_bytes);
  const auto stream = indexer.open(inflated ? static_cast<ChunkSource&>(*inflated) : stored);
  std::string index;
  std::vector<Record> records;
  for (bool more = true; more;) {
    if (stop.stop_requested()) return "";
    more = stream->read_in_order(
        records,
        [&](std::span<const Record> some) {
          for (const Record& record : some) index += indexer.line_of_record(record);
        },
        [&](const Gap& gap) { index += indexer.line_of_gap(gap); });
    if (inflated) inflated->note_progress();
  }
  const std::optional<SeekPoints> points = inflated ? inflated->finish() : std::nullopt;
  if (stored.error() != 0) throw Error(path + ": cannot read: " + errno_text(stored.error()));
  return !inflated ? index : points ? points->serialised() + index : "";
}

std::vector<std::int64_t> labels_of_heads(const Reader& reader, const Store& store,
                                          const std::vector<std::size_t>& streams) {
  std::vector<std::int64_t> labels;
  for (std::size_t head = 0; head < kHeadsSurveyed; ++head) {
    std::size_t seen = 0;
    scan_unit(reader, store, streams[head * streams.size() / kHeadsSurveyed],
              [&](std::span<const Record> records, std::uint64_t /*read_bytes*/) {
                for (const Record& record : records) {
                  if (seen++ < kRecordsOfHead) labels.push_back(record.label);
                }
                return seen < kRecordsOfHead;
              });
  }
  return labels;
}

}  // namespace

std::vector<ShardIndex> build_indexes(const FileTable& shards, std::span<const Unit> streams,
                                      const ShardOptions& options, const Indexer& indexer) {
  std::vector<std::string> paths;
  std::uint64_t bytes = 0;
  for (const Unit& stream : streams) {
    paths.push_back(shards.path(stream.file));
    bytes += stream.size;
  }
  const std::uint64_t spacing = seek_spacing_for(bytes);
  const auto scan = [&](std::size_t i, const std::stop_token& stop) {
    return scan_for_index(paths[i], options, indexer, spacing, stop);
  };
  std::vector<std::string> found =
      scan_once(*options.store, paths, fmt::format("index {} {}", indexer.recipe, spacing), scan,
                options.on_wait);
  std::vector<ShardIndex> indexes;
  for (std::size_t i = 0; i < found.size(); ++i) {
    const std::string whole = std::move(found[i]);
    std::string_view text = whole;
    const auto points = SeekPoints::parse(text);
    indexes.push_back(
        {std::string(text), points ? points->inflated_bytes() : streams[i].size, points});
  }
  return indexes;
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
  return fmt::format("{} 1 {:?} {:?} {} {} {}{}", format, options.image_key, options.label_key,
                     options.opaque, options.limits.max_record_bytes,
                     options.limits.max_inflate_bytes,
                     options.mask_key.empty() ? "" : " " + options.mask_key);
}

}  // namespace feedbench

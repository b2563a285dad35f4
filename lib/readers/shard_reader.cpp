#include "feedbench/readers/shard_reader.h"

#include <fmt/format.h>

#include <cerrno>

#include "feedbench/core/text.h"

namespace feedbench {

ShardReader::ShardReader(FileTable shards, ShardOptions options)
    : shards_(std::move(shards)), options_(std::move(options)) {
  if (!options_.store) options_.store = store_of(shards_.size() > 0 ? shards_.path(0) : "");
}

Unit ShardReader::stream_unit(std::size_t file) const {
  const std::string path = shards_.path(file);
  const EntryStatus status = options_.store->status(path);
  errno = status.error;
  if (status.error != 0) throw_errno(path, "open");
  return {Unit::Kind::stream, static_cast<std::uint32_t>(file), 0, 0, status.size_bytes};
}

void ShardReader::add_gap_unit(std::size_t file, Gap gap) {
  gaps_[units_.size()] = std::move(gap);
  units_.push_back({Unit::Kind::range, static_cast<std::uint32_t>(file), 1, 0, 0});
}

const Gap* ShardReader::gap_of(std::size_t unit) const {
  const auto found = gaps_.find(unit);
  return found != gaps_.end() ? &found->second : nullptr;
}

void ShardWriter::add_with_extras(std::string_view key, Bytes image, std::int64_t label,
                                  const Extras& extras) {
  if (!extras.fields.empty()) {
    throw UsageError(fmt::format("{}: this format would lose its field {}; {} allows that", key,
                                 quoted_name(extras.fields[0].name),
                                 option_name("drop_fields", "--drop-fields")));
  }
  add(key, image, label);
}

std::string oversize_problem(std::uint64_t size, const Limits& limits) {
  return fmt::format("its {} bytes are past the limit of {} ({})", size, limits.max_record_bytes,
                     option_name("max_record_bytes", "--max-record-bytes"));
}

}  // namespace feedbench

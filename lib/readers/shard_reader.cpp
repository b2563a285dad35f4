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

Unit ShardReader::damage_unit(std::size_t file, std::string problem) {
  return damage_unit(file, Record::lost({}, std::move(problem)));
}

Unit ShardReader::damage_unit(std::size_t file, Record problem) {
  damage_[units_.size()] = std::move(problem);
  return {Unit::Kind::range, static_cast<std::uint32_t>(file), 1, 0, 0};
}

bool ShardReader::unpack_damage(std::size_t unit, std::vector<Record>& records) const {
  const auto found = damage_.find(unit);
  if (found != damage_.end()) records.push_back(found->second);
  return found != damage_.end();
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

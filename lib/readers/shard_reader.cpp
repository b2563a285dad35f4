#include "feedbench/readers/shard_reader.h"

#include <fmt/format.h>

#include <cerrno>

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

std::string oversize_problem(std::uint64_t size, const Limits& limits) {
  return fmt::format("its {} bytes are past the limit of {} ({})", size, limits.max_record_bytes,
                     option_name("max_record_bytes", "--max-record-bytes"));
}

}  // namespace feedbench

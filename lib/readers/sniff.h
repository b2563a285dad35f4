#pragma once

#include <string>

#include "feedbench/readers/format.h"

namespace feedbench {

enum class FileKind : std::uint8_t {
  other,
  image,
  shard,
  text,
  empty,
  lfs_pointer,
  foreign,
  unreadable
};

struct Sniffed {
  FileKind kind = FileKind::other;
  std::optional<DatasetFormat> format;  ///< Of a shard.
  int error = 0;                        ///< Why it is unreadable: an errno value.
  std::string problem;                  ///< What a foreign one is.
};

/// What the first bytes of a file say that it is, looking inside gzip and zlib.
Sniffed sniff_file(const Store& store, const std::string& path);

/// Why the first records of the first shards give no sample, for the first shard; unset if one
/// does.
std::optional<std::string> why_no_samples(const Reader& reader, const Store& store);

}  // namespace feedbench

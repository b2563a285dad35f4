#pragma once

#include "readers/folder_walk.h"
#include "readers/formats/shard_bytes.h"

namespace feedbench::lmdb {

/// All keys of a file in their order, with where each value lies.
struct Entries {
  struct Place {
    std::uint64_t offset;
    std::uint32_t size;
  };

  /// Reads the pages of the tree, and none that holds only a value. Throws Damage if it cannot
  /// start.
  explicit Entries(const ShardBytes& file);

  std::vector<Place> places;
  NameList keys;  ///< Made `printable`. Those of a named database follow its name and a slash.
  /// Each value that is short text, such as a label; otherwise empty.
  NameList texts;
  std::vector<std::string> damage;  ///< For each page that cannot be read.
  std::size_t with_duplicates = 0;  ///< Keys with several values, which are left out.
};

bool starts_as_lmdb(Bytes head);

}  // namespace feedbench::lmdb

#pragma once

#include "readers/folder_walk.h"
#include "readers/formats/codecs.h"

namespace feedbench::zip {

inline constexpr std::uint16_t kStored = 0;
inline constexpr std::uint16_t kDeflated = 8;

struct Member {
  std::uint64_t offset = 0;  ///< Of its local header.
  std::uint64_t span = 0;    ///< From there, as far as its data can reach.
  std::uint64_t stored_bytes = 0;
  std::uint64_t size = 0;
  std::uint32_t crc = 0;
  std::uint16_t method = 0;
  bool is_encrypted = false;
};

/// An archive's central directory, in its own order.
struct Directory {
  /// Throws Damage, or UsageError for a part of a split archive.
  explicit Directory(const ShardBytes& file);

  std::vector<Member> members;
  NameList names;  ///< With forward slashes. A folder's ends in one.
};

/// Where its data starts in its `span`, of which the first 30 bytes are enough. Throws Damage.
std::uint64_t start_of_data(const Member& member, Bytes span);

/// The member's content from its `span`, with the CRC checked. Throws Damage.
HeldBytes extract(const Member& member, Bytes span, const Limits& limits,
                  const Decompressor& decompressor);

}  // namespace feedbench::zip

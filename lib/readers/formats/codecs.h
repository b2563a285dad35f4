#pragma once

#include "readers/formats/shard_bytes.h"

namespace feedbench {

enum class Codec : std::uint8_t {
  none,
  snappy,
  deflate,
  zlib,
  gzip,
  zstd,
  lz4_block,
  lz4_frame,
  lz4_hadoop
};

/// Inflates blocks whose size is known, into memory that it uses again. Any thread may call it, and
/// copies share that memory.
class Decompressor {
 public:
  explicit Decompressor(const Limits& limits);

  /// With Codec::none, `stored` itself and no owner. Throws Damage unless it gives exactly `size`
  /// bytes, or if that is past `max_inflate_bytes`.
  HeldBytes inflate(Codec codec, Bytes stored, std::uint64_t size) const;
  /// These two throw Damage likewise.
  std::shared_ptr<Buffer> room_for(std::uint64_t size) const;
  void require_within_limit(std::uint64_t size) const;

 private:
  std::uint64_t max_bytes_;
  mutable BufferPool pool_;
};

/// As zip and gzip have it.
std::uint32_t crc32_of(Bytes bytes);

}  // namespace feedbench

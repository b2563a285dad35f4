#pragma once

#include <optional>
#include <vector>

#include "feedbench/core/buffer.h"

namespace feedbench::tfrecord {

// A record is: u64 length, u32 masked CRC-32C of the length, the payload, u32 masked CRC-32C of the
// payload. All are little-endian, and records follow each other with nothing between.
inline constexpr std::size_t kHeaderBytes = 12;
inline constexpr std::size_t kFramingBytes = 16;

std::uint32_t masked_crc(Bytes bytes);

/// The payload length, if `bytes` starts with a header whose CRC holds.
std::optional<std::uint64_t> read_header(Bytes bytes);

/// Whether `bytes`, a payload and the CRC after it, agree.
bool payload_is_intact(Bytes bytes);

/// `payload` as a whole record.
std::string frame(std::string_view payload);

/// The record sizes in a DALI index ("offset size" lines), if they tile a shard of `shard_bytes`.
std::optional<std::vector<std::uint32_t>> parse_index(std::string_view text,
                                                      std::uint64_t shard_bytes);

/// Likewise from lines of offsets alone, if they rise from 0 by no more than `largest` each.
std::optional<std::vector<std::uint32_t>> sizes_between(std::string_view offsets,
                                                        std::uint64_t shard_bytes,
                                                        std::uint64_t largest);

}  // namespace feedbench::tfrecord

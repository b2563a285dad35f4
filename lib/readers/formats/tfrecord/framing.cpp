#include "readers/formats/tfrecord/framing.h"

#include <isa-l/crc.h>

#include <algorithm>
#include <bit>
#include <cstring>

#include "feedbench/core/text.h"

namespace feedbench::tfrecord {
namespace {

static_assert(std::endian::native == std::endian::little);

template <class Number>
Number load(Bytes bytes) {
  Number number;
  std::memcpy(&number, bytes.data(), sizeof number);
  return number;
}

template <class Number>
void append(std::string& out, Number number) {
  out.append(reinterpret_cast<const char*>(&number), sizeof number);
}

}  // namespace

std::uint32_t masked_crc(Bytes bytes) {
  std::uint32_t crc = ~0U;
  while (!bytes.empty()) {
    const std::size_t length = std::min<std::size_t>(bytes.size(), 1U << 30);
    crc = crc32_iscsi(const_cast<std::uint8_t*>(bytes.data()), static_cast<int>(length), crc);
    bytes = bytes.subspan(length);
  }
  return std::rotr(~crc, 15) + 0xA282EAD8U;
}

std::optional<std::uint64_t> read_header(Bytes bytes) {
  if (bytes.size() < kHeaderBytes) return std::nullopt;
  const auto length = load<std::uint64_t>(bytes);
  const auto crc = load<std::uint32_t>(bytes.subspan(8));
  // Cheap tests first, since a search after damage comes here at every byte. No length has CRC 0
  // and is 0 itself.
  if (length >> 40 != 0 || (length | crc) == 0 || masked_crc(bytes.first(8)) != crc)
    return std::nullopt;
  return length;
}

bool payload_is_intact(Bytes bytes) {
  return masked_crc(bytes.first(bytes.size() - 4)) == load<std::uint32_t>(bytes.last(4));
}

std::string frame(std::string_view payload) {
  std::string record;
  record.reserve(payload.size() + kFramingBytes);
  append<std::uint64_t>(record, payload.size());
  append(record, masked_crc(as_bytes(record)));
  record += payload;
  append(record, masked_crc(as_bytes(payload)));
  return record;
}

std::optional<std::vector<std::uint32_t>> parse_index(std::string_view text,
                                                      std::uint64_t shard_bytes) {
  const auto fields = split(text, " \t\r\n");
  std::vector<std::uint32_t> sizes;
  std::uint64_t end = 0;
  for (std::size_t i = 0; i + 1 < fields.size(); i += 2) {
    const auto size = parse_number<std::uint32_t>(fields[i + 1]);
    if (parse_number<std::uint64_t>(fields[i]) != end || !size || *size < kFramingBytes)
      return std::nullopt;
    sizes.push_back(*size);
    end += *size;
  }
  if (end != shard_bytes || fields.size() % 2 != 0) return std::nullopt;
  return sizes;
}

std::optional<std::vector<std::uint32_t>> sizes_between(std::string_view offsets,
                                                        std::uint64_t shard_bytes,
                                                        std::uint64_t largest) {
  const auto lines = split(offsets);
  if (lines.empty() || lines[0] != "0") return std::nullopt;
  std::vector<std::uint32_t> sizes;
  std::uint64_t start = 0;
  for (std::size_t i = 1; i <= lines.size(); ++i) {
    const std::uint64_t end =
        i < lines.size() ? parse_number<std::uint64_t>(lines[i]).value_or(0) : shard_bytes;
    if (end < start + kFramingBytes || end - start > std::min<std::uint64_t>(largest, UINT32_MAX))
      return std::nullopt;
    sizes.push_back(static_cast<std::uint32_t>(end - start));
    start = end;
  }
  return sizes;
}

}  // namespace feedbench::tfrecord

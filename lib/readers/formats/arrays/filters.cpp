#include "readers/formats/arrays/filters.h"

#include <algorithm>

#include "readers/formats/arrays/storage.h"

namespace feedbench::arrays {
namespace {

constexpr std::size_t kChecksumBytes = 4;

// A byte below 32 counts the literal ones that follow. Any other starts a length and a distance.
void inflate_lzf(Bytes stored, std::span<std::uint8_t> out) {
  constexpr unsigned kLongestInFirstByte = 7;
  std::size_t done = 0;
  for (ByteCursor in{stored}; !in.rest.empty();) {
    const unsigned first = in.number<std::uint8_t>();
    std::size_t length = first >> 5;
    if (length == 0) {
      require_sound(first < out.size() - done, "the compressed data");
      std::ranges::copy(in.take(first + 1), &out[done]);
      done += first + 1;
      continue;
    }
    length += 2 + (length == kLongestInFirstByte ? in.number<std::uint8_t>() : 0);
    const std::size_t distance = ((first & 31) << 8) + in.number<std::uint8_t>() + 1;
    require_sound(distance <= done && length <= out.size() - done, "the compressed data");
    for (; length > 0; --length, ++done) out[done] = out[done - distance];
  }
  require_sound(done == out.size(), "the compressed data");
}

// Two sums of big-endian words, modulo 65,535.
Bytes without_checksum(Bytes stored) {
  constexpr std::uint64_t kModulus = 65535;
  constexpr std::size_t kSummedBytes = 1 << 20;
  require_sound(stored.size() >= kChecksumBytes, "a chunk");
  const Bytes data = stored.first(stored.size() - kChecksumBytes);
  std::uint64_t sum = 0;
  std::uint64_t sum_of_sums = 0;
  for (std::size_t start = 0; start < data.size(); start += kSummedBytes) {
    for (std::size_t at = start; at < std::min(start + kSummedBytes, data.size()); at += 2)
      sum_of_sums += sum += data[at] << 8 | (at + 1 < data.size() ? data[at + 1] : 0);
    sum %= kModulus, sum_of_sums %= kModulus;
  }
  if (number_at<std::uint16_t>(stored, data.size()) % kModulus != sum ||
      number_at<std::uint16_t>(stored, data.size() + 2) % kModulus != sum_of_sums)
    throw Damage("a chunk is damaged: its checksum does not match");
  return data;
}

template <std::size_t Width>
void interleave_bytes(const std::uint8_t* __restrict from, std::uint8_t* __restrict to,
                      std::size_t values) {
  for (std::size_t i = 0; i < values; ++i) {
    for (std::size_t byte = 0; byte < Width; ++byte) to[i * Width + byte] = from[byte * values + i];
  }
}

// The first bytes of all values come first, then the second ones, and so on.
void unshuffle(Bytes stored, std::size_t width, std::uint8_t* out) {
  const std::size_t values = stored.size() / width;
  if (width == 2) {
    interleave_bytes<2>(stored.data(), out, values);
  } else if (width == 4) {
    interleave_bytes<4>(stored.data(), out, values);
  } else if (values > 0) {
    copy_box({{values, 1, width}, {width, values, 1}}, 1, stored.data(), out);
  }
  std::ranges::copy(stored.subspan(values * width), out + values * width);
}

// `size` is what it was given, if it compresses.
HeldBytes undo_filter(Filter filter, const HeldBytes& stored, std::uint64_t size,
                      const Decompressor& decompressor) {
  using Kind = Filter::Kind;
  if (filter.kind == Kind::fletcher32) return {without_checksum(stored.bytes), stored.owner};
  if (filter.kind == Kind::shuffle && filter.value_bytes <= 1) return stored;
  if (filter.kind == Kind::deflate || filter.kind == Kind::zstd)
    return decompressor.inflate(filter.kind == Kind::zstd ? Codec::zstd : Codec::zlib, stored.bytes,
                                size);
  const std::shared_ptr<Buffer> room =
      decompressor.room_for(filter.compresses() ? size : stored.bytes.size());
  filter.compresses() ? inflate_lzf(stored.bytes, {room->data(), size})
                      : unshuffle(stored.bytes, filter.value_bytes, room->data());
  return {room->bytes(), room};
}

}  // namespace

bool Filter::is_known(int number) {
  return std::ranges::any_of(
      std::array{Kind::deflate, Kind::shuffle, Kind::fletcher32, Kind::lzf, Kind::zstd},
      [&](Kind known) { return static_cast<int>(known) == number; });
}

HeldBytes undo_filters(std::span<const Filter> filters, std::uint32_t skipped, Bytes stored,
                       std::uint64_t size, const Decompressor& decompressor) {
  if (filters.empty()) return {stored};
  const Filter first = filters[0];
  const bool is_applied = (skipped & 1) == 0;
  const bool adds_checksum = is_applied && first.kind == Filter::Kind::fletcher32;
  const HeldBytes filtered =
      undo_filters(filters.subspan(1), skipped >> 1, stored,
                   size + (adds_checksum ? kChecksumBytes : 0), decompressor);
  return is_applied ? undo_filter(first, filtered, size, decompressor) : filtered;
}

}  // namespace feedbench::arrays

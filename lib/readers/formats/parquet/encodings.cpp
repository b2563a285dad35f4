#include "readers/formats/parquet/encodings.h"

#include <fmt/format.h>

#include "feedbench/core/arithmetic.h"

namespace feedbench::parquet {
namespace {

// Number `index` among those of `width` bits, with the lowest bit first.
std::uint64_t packed_number(Bytes packed, unsigned width, std::size_t index) {
  std::uint64_t number = 0;
  for (std::size_t done = 0, at = index * width; done < width;) {
    const std::size_t taken = std::min<std::size_t>(8 - at % 8, width - done);
    const unsigned byte = number_at<std::uint8_t>(packed, at / 8);
    number |= std::uint64_t{byte >> at % 8 & ((1U << taken) - 1)} << done;
    done += taken;
    at += taken;
  }
  return number;
}

// Sums wrap around, as the format says.
std::vector<std::uint64_t> take_deltas(ByteCursor& cursor, std::size_t count) {
  const std::uint64_t in_block = cursor.varint();
  const std::uint64_t miniblocks = cursor.varint();
  const std::uint64_t total = cursor.varint();
  auto value = static_cast<std::uint64_t>(cursor.zigzag());
  require_sound(
      total == count && miniblocks > 0 && in_block >= miniblocks && in_block <= kMostValuesInRun,
      "a page");
  const std::size_t in_miniblock = in_block / miniblocks;
  std::vector<std::uint64_t> values(count > 0 ? 1 : 0, value);
  while (values.size() < count) {
    const auto least = static_cast<std::uint64_t>(cursor.zigzag());
    for (const unsigned width : cursor.take(miniblocks)) {
      if (values.size() == count) break;
      require_sound(width <= 64, "a page");
      const Bytes packed = cursor.take(in_miniblock * width / 8);
      for (std::size_t i = 0; i < in_miniblock && values.size() < count; ++i)
        values.push_back(value += least + packed_number(packed, width, i));
    }
  }
  return values;
}

std::int64_t widened(std::uint64_t bits, const Leaf& leaf) {
  if (leaf.physical == Physical::int64) return static_cast<std::int64_t>(bits);
  if (leaf.is_unsigned) return static_cast<std::uint32_t>(bits);
  return static_cast<std::int32_t>(bits);
}

void decode_plain(Bytes bytes, std::size_t count, const Leaf& leaf, Cells& cells) {
  ByteCursor cursor{bytes};
  for (std::size_t i = 0; i < count; ++i) {
    switch (leaf.physical) {
      case Physical::boolean:
        cells.integers.push_back(static_cast<std::int64_t>(packed_number(bytes, 1, i)));
        break;
      case Physical::int32:
        cells.integers.push_back(widened(cursor.number<std::uint32_t>(), leaf));
        break;
      case Physical::int64:
        cells.integers.push_back(cursor.number<std::int64_t>());
        break;
      case Physical::float32:
        cells.reals.push_back(cursor.number<float>());
        break;
      case Physical::float64:
        cells.reals.push_back(cursor.number<double>());
        break;
      case Physical::bytes:
        cells.blobs.push_back(cursor.take(cursor.number<std::uint32_t>()));
        break;
      default:
        cells.blobs.push_back(cursor.take(leaf.fixed_bytes));
    }
  }
}

Buffer& new_buffer_of(Cells& cells, std::size_t size) {
  const auto buffer = std::make_shared<Buffer>(size);
  cells.owners.push_back(buffer);
  return *buffer;
}

// All first bytes come first, then all second ones.
void decode_split(Bytes bytes, std::size_t count, const Leaf& leaf, Cells& cells) {
  Buffer& joined = new_buffer_of(cells, bytes.size());
  const std::size_t width = bytes.size() / count;
  require_sound(width * count == bytes.size(), "a page");
  for (std::size_t i = 0; i < bytes.size(); ++i)
    joined.data()[i] = bytes[i % width * count + i / width];
  decode_plain(joined.bytes(), count, leaf, cells);
}

// Each value starts with a part of the one before.
void decode_prefixed(ByteCursor cursor, std::size_t count, const Decompressor& decompressor,
                     Cells& cells) {
  const std::vector<std::uint64_t> prefixes = take_deltas(cursor, count);
  const std::vector<std::uint64_t> suffixes = take_deltas(cursor, count);
  std::uint64_t total = 0;
  for (std::size_t i = 0; i < count; ++i)
    total += (prefixes[i] & UINT32_MAX) + (suffixes[i] & UINT32_MAX);
  decompressor.require_within_limit(total);
  std::uint8_t* out = new_buffer_of(cells, total + 1).data();
  Bytes last;
  for (std::size_t i = 0; i < count; ++i) {
    const std::uint8_t* start = out;
    for (const Bytes part :
         {slice_of(last, 0, prefixes[i] & UINT32_MAX), cursor.take(suffixes[i] & UINT32_MAX)})
      out = std::copy(part.begin(), part.end(), out);
    cells.blobs.push_back(last = Bytes(start, out));
  }
}

}  // namespace

std::vector<std::uint32_t> decode_hybrid(Bytes bytes, unsigned width, std::size_t count) {
  require_sound(width <= 32, "a page");
  std::vector<std::uint32_t> numbers;
  ByteCursor cursor{bytes};
  while (numbers.size() < count) {
    const std::uint64_t header = cursor.varint();
    const std::size_t left = count - numbers.size();
    const std::size_t length = std::min<std::uint64_t>(header >> 1, left);
    if ((header & 1) == 0) {
      const std::uint64_t number = packed_number(cursor.take(divide_up(width, 8)), width, 0);
      numbers.insert(numbers.end(), length, static_cast<std::uint32_t>(number));
      continue;
    }
    // In groups of eight. Some writers cut the last one short.
    const Bytes packed = cursor.take(std::min(length * width, cursor.rest.size()));
    for (std::size_t i = 0; i < std::min(8 * length, left); ++i)
      numbers.push_back(static_cast<std::uint32_t>(packed_number(packed, width, i)));
  }
  return numbers;
}

void decode_values(Bytes bytes, std::uint64_t encoding, std::size_t count, const Leaf& leaf,
                   const Cells& dictionary, const Decompressor& decompressor, Cells& cells) {
  if (count == 0) return;
  ByteCursor cursor{bytes};
  const bool is_blob = leaf.physical == Physical::bytes || leaf.physical == Physical::fixed;
  const bool is_integer = leaf.physical == Physical::int32 || leaf.physical == Physical::int64;
  if (encoding == kPlain) {
    decode_plain(bytes, count, leaf, cells);
  } else if (uses_dictionary(encoding)) {
    const unsigned width = cursor.number<std::uint8_t>();
    for (const std::uint32_t index : decode_hybrid(cursor.rest, width, count))
      cells.append_value(dictionary, index);
  } else if (encoding == kRle && leaf.physical == Physical::boolean) {
    for (const std::uint32_t flag :
         decode_hybrid(cursor.take(cursor.number<std::uint32_t>()), 1, count))
      cells.integers.push_back(flag);
  } else if (encoding == kDeltaIntegers && is_integer) {
    for (const std::uint64_t bits : take_deltas(cursor, count))
      cells.integers.push_back(widened(bits, leaf));
  } else if (encoding == kDeltaLengths && is_blob) {
    for (const std::uint64_t length : take_deltas(cursor, count))
      cells.blobs.push_back(cursor.take(length & UINT32_MAX));
  } else if (encoding == kDeltaBytes && is_blob) {
    decode_prefixed(cursor, count, decompressor, cells);
  } else if (encoding == kByteStreamSplit) {
    decode_split(bytes, count, leaf, cells);
  } else {
    throw Damage(fmt::format("a page has encoding {}, which is not supported", encoding));
  }
}

}  // namespace feedbench::parquet

#include "decode/tiff.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "decode/byte_order.h"
#include "feedbench/core/error.h"
#include "feedbench/decode/image_header.h"

namespace feedbench {
namespace tiff {
namespace {

constexpr std::uint16_t kBitsPerSample = 258;
constexpr std::uint16_t kCompression = 259;
constexpr std::uint16_t kOrientation = 274;
constexpr std::uint16_t kSamplesPerPixel = 277;
constexpr std::uint16_t kExtraSamples = 338;
constexpr std::uint16_t kSampleFormat = 339;

constexpr std::uint32_t kAssociatedAlpha = 1;
constexpr std::uint32_t kUnassociatedAlpha = 2;
constexpr std::uint32_t kUnsigned = 1;
constexpr std::uint32_t kFloat = 3;

bool is_big_endian(Bytes tiff) { return as_text(tiff).starts_with("MM"); }

struct Value {
  std::uint64_t at;
  std::size_t size;
};

// Where the first value of a SHORT, LONG or LONG8 tag lies.
std::optional<Value> find_value(Bytes tiff, std::uint16_t tag) {
  const auto load = [&](std::uint64_t at, std::size_t size) {
    return load_number(tiff, at, size, is_big_endian(tiff));
  };
  const bool is_big = load(2, 2) == 43;
  if (!is_big && load(2, 2) != 42) return std::nullopt;
  const std::size_t word = is_big ? 8 : 4;
  const std::size_t count_bytes = is_big ? 8 : 2;
  const std::size_t entry_bytes = 4 + 2 * word;
  const std::uint64_t directory = load(word, word);
  const std::uint64_t entries = load(directory, count_bytes);
  for (std::uint64_t i = 0, at = directory + count_bytes;
       i < entries && at + entry_bytes <= tiff.size(); ++i, at += entry_bytes) {
    const std::uint64_t type = load(at + 2, 2);
    const std::size_t size = type == 3 ? 2 : type == 4 ? 4 : type == 16 ? 8 : 0;
    if (load(at, 2) != tag || size == 0) continue;
    const bool is_inline = load(at + 4, word) <= word / size;
    const std::uint64_t place = is_inline ? at + 4 + word : load(at + 4 + word, word);
    if (place <= tiff.size() - size) return Value{place, size};
  }
  return std::nullopt;
}

}  // namespace

int orientation_of(Bytes tiff) {
  const std::uint32_t value = find_tiff_tag(tiff, kOrientation).value_or(1);
  return value >= 1 && value <= 8 ? static_cast<int>(value) : 1;
}

void require_colours(Bytes tiff) {
  const std::uint32_t bits = find_tiff_tag(tiff, kBitsPerSample).value_or(1);
  const std::uint32_t format = find_tiff_tag(tiff, kSampleFormat).value_or(kUnsigned);
  const std::uint32_t bands = find_tiff_tag(tiff, kSamplesPerPixel).value_or(1);
  if (bits > 16 || format != kUnsigned)
    throw Error(fmt::format("{}-bit TIFF is not supported: its samples are {}", bits,
                            format == kFloat      ? "floats"
                            : format == kUnsigned ? "too wide"
                                                  : "signed"));
  if (bands > 4) throw Error(fmt::format("TIFF with {} bands is not supported", bands));
}

std::string unusual_kind(Bytes tiff, bool reads_packed_bits) {
  // None, the fax codes, LZW, JPEG, Deflate and PackBits.
  constexpr std::array kUsual = {1U, 2U, 3U, 4U, 5U, 7U, 8U, 32946U, 32773U};
  const std::uint32_t compression = find_tiff_tag(tiff, kCompression).value_or(1);
  const std::uint32_t bits = find_tiff_tag(tiff, kBitsPerSample).value_or(1);
  if (std::count(kUsual.begin(), kUsual.end(), compression) == 0)
    return fmt::format("TIFF with compression {} is not supported", compression);
  const bool is_packed = bits == 2 || bits == 4 || bits > 8;
  if (bits != 1 && bits != 8 && bits != 16 && !(is_packed && reads_packed_bits))
    return fmt::format("{}-bit TIFF is not supported", bits);
  return "";
}

bool is_premultiplied(Bytes tiff) { return find_tiff_tag(tiff, kExtraSamples) == kAssociatedAlpha; }

std::string with_pixels_as_stored(Bytes tiff) {
  std::string copy;
  const auto set_to_one = [&](std::uint16_t tag) {
    const std::optional<Value> value = find_value(tiff, tag);
    if (!value) return;
    if (copy.empty()) copy = as_text(tiff);
    std::fill_n(&copy[value->at], value->size, '\0');
    copy[value->at + (is_big_endian(tiff) ? value->size - 1 : 0)] = 1;
  };
  if (orientation_of(tiff) != 1) set_to_one(kOrientation);
  if (find_tiff_tag(tiff, kExtraSamples) == kUnassociatedAlpha) set_to_one(kExtraSamples);
  return copy;
}

}  // namespace tiff

std::optional<std::uint32_t> find_tiff_tag(Bytes tiff, std::uint16_t tag) {
  const auto value = tiff::find_value(tiff, tag);
  if (!value) return std::nullopt;
  return static_cast<std::uint32_t>(std::min<std::uint64_t>(
      load_number(tiff, value->at, value->size, tiff::is_big_endian(tiff)), UINT32_MAX));
}

}  // namespace feedbench

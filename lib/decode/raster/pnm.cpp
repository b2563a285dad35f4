#include <algorithm>
#include <charconv>

#include "decode/raster/formats.h"
#include "feedbench/core/arithmetic.h"
#include "feedbench/core/error.h"

namespace feedbench {
namespace {

// The numbers of a header, or of a file that has its samples as text.
class PnmText {
 public:
  explicit PnmText(Bytes image) : rest_(as_text(image).substr(2)) {}

  // A bitmap's digits need no space between them.
  std::optional<std::uint32_t> next(bool is_one_digit = false) {
    for (skip(rest_.find_first_not_of(kSpace)); rest_.starts_with('#');
         skip(rest_.find_first_not_of(kSpace)))
      skip(rest_.find_first_of("\r\n"));
    const std::string_view digits = rest_.substr(0, is_one_digit ? 1 : std::string_view::npos);
    std::uint32_t number = 0;
    const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), number);
    if (error != std::errc()) return std::nullopt;
    skip(end - digits.data());
    return number;
  }

  std::uint32_t required(bool is_one_digit = false) {
    if (const auto number = next(is_one_digit)) return *number;
    throw Error(kDamagedImage);
  }

  // What follows the one space that ends a header.
  Bytes binary() const { return as_bytes(rest_.substr(rest_.empty() ? 0 : 1)); }

 private:
  static constexpr std::string_view kSpace = " \t\n\v\f\r";

  void skip(std::size_t count) { rest_.remove_prefix(std::min(count, rest_.size())); }

  std::string_view rest_;
};

}  // namespace

std::pair<std::uint32_t, std::uint32_t> size_of_pnm(Bytes image) {
  PnmText text(image);
  return {text.next().value_or(0), text.next().value_or(0)};
}

void decode_pnm(Bytes image, const ImageHeader& header, Raster& raster) {
  const bool is_text = image[1] <= '3';
  const bool is_bitmap = image[1] == '1' || image[1] == '4';
  const std::size_t bands = image[1] == '3' || image[1] == '6' ? 3 : 1;
  PnmText text(image);
  text.required(), text.required();
  const std::uint32_t most = is_bitmap ? 1 : text.required();
  const std::size_t bits = is_bitmap ? 1 : most > UINT8_MAX ? 16 : 8;
  const std::size_t count = bands * header.width;
  const std::size_t row_bytes = is_text ? count : divide_up(count * bits, 8);  // Of text, at least.
  const Bytes data = text.binary();
  if (most == 0 || most > UINT16_MAX || row_bytes * header.height > data.size())
    throw Error(kDamagedImage);

  raster.start(header.width, header.height, bands == 3 ? Colour::rgb : Colour::grey);
  std::vector<std::uint16_t> samples(count);
  std::vector<std::uint8_t> levels(count);
  for (int y = 0; y < header.height; ++y) {
    const Bytes row = data.subspan(y * row_bytes, row_bytes);
    if (!is_text && most == UINT8_MAX) {
      raster.put(row, bands, 0, y);
      continue;
    }
    for (std::size_t i = 0; i < count; ++i) {
      const std::uint32_t sample =
          std::min(is_text ? text.required(is_bitmap) : packed_number(row.data(), i, bits), most);
      samples[i] = static_cast<std::uint16_t>(sample);
      // In a bitmap, 1 is black.
      levels[i] =
          static_cast<std::uint8_t>(is_bitmap ? sample - 1 : (sample * 255 + most / 2) / most);
    }
    raster.put(bits == 16 ? raster.narrow(samples, bands) : std::span(levels), bands, 0, y);
  }
}

}  // namespace feedbench

#include "decode/raster/raster.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>

#include "decode/raster/rows.h"
#include "feedbench/core/error.h"

namespace feedbench {
namespace {

// An image that leaves two of its bits unused comes out at a quarter of its brightness.
constexpr int kSuspectUnusedBits = 2;

}  // namespace

void Raster::start(int width, int height, Colour colour) {
  planes_ = {colour};
  if (colour == Colour::ycbcr) planes_.matrix = matrix_of(Picture());
  std::size_t size = 0;
  for (std::size_t c = 0; c < planes_.count(); ++c) {
    const int step = c > 0 && colour == Colour::ycbcr ? 2 : 1;
    const int across = (width + step - 1) / step;
    planes_.plane[c] = {nullptr,    static_cast<std::size_t>(across),
                        across,     (height + step - 1) / step,
                        1.0 / step, 1.0 / step};
    size += planes_.plane[c].stride * planes_.plane[c].height;
  }
  pixels_.resize(0);
  pixels_.resize(size);
  starts_ = {};
  std::uint8_t* next = pixels_.data();
  for (std::size_t c = 0; c < planes_.count(); ++c) {
    planes_.plane[c].pixels = starts_[c] = next;
    next += planes_.plane[c].stride * planes_.plane[c].height;
  }
  largest_ = 0;
}

void Raster::put(Bytes pixels, std::size_t bands, std::size_t x, std::size_t y) {
  std::array<std::uint8_t*, 3> out{};
  for (std::size_t c = 0; c < planes_.count(); ++c) out[c] = row(c, y) + x;
  split_bands(pixels.data(), pixels.size() / bands, bands, out);
}

void Raster::put_indexed(Bytes indexes, const Palette& palette, std::size_t y) {
  for (std::size_t c = 0; c < planes_.count(); ++c)
    std::transform(indexes.begin(), indexes.end(), row(c, y),
                   [&](std::uint8_t index) { return palette[index][c]; });
}

std::span<std::uint8_t> Raster::narrow(std::span<const std::uint16_t> pixels, std::size_t bands) {
  narrowed_.resize(pixels.size());
  const std::size_t colours = planes_.count();
  const int shift = bits_ - 8;
  std::uint16_t largest = largest_;
  for (std::size_t c = 0; c < colours; ++c) {
    for (std::size_t i = c; i < pixels.size(); i += bands) largest = std::max(largest, pixels[i]);
  }
  largest_ = largest;
  std::transform(pixels.begin(), pixels.end(), narrowed_.begin(), [shift](std::uint16_t sample) {
    return static_cast<std::uint8_t>(std::min(sample >> shift, 255));
  });
  return narrowed_;
}

std::string Raster::warning() const { return largest_ > 0 ? depth_warning(largest_, bits_) : ""; }

std::string depth_warning(unsigned largest, int bits) {
  const int used = static_cast<int>(std::bit_width(largest));
  const std::string option = option_name("bits", "--bits");
  if (used > bits)
    return fmt::format("its values take {} bits, more than {} says, and were clipped", used,
                       option);
  if (bits < 16 || used == 0 || used > bits - kSuspectUnusedBits) return "";
  return fmt::format("its 16-bit values take only {} bits, so their high bytes are dark: see {}",
                     used, option);
}

}  // namespace feedbench

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <utility>

#include "decode/byte_order.h"
#include "decode/raster/formats.h"
#include "feedbench/core/arithmetic.h"
#include "feedbench/core/error.h"

namespace feedbench {
namespace {

enum class BmpCoding : std::uint8_t { plain, runs_of_8, runs_of_4, masks, masks_with_alpha = 6 };

constexpr std::size_t kFileHeaderBytes = 14;
constexpr std::size_t kOs2HeaderBytes = 12;
constexpr std::size_t kWindowsHeaderBytes = 40;

class Bmp {
 public:
  Bmp(Bytes image, const ImageHeader& header, Raster& raster)
      : image_(image), raster_(raster), width_(header.width), height_(header.height) {
    if (!is_os2_ && number(14, 4) < kWindowsHeaderBytes) throw Error(kDamagedImage);
    const std::uint32_t coding = is_os2_ ? 0 : number(30, 4);
    coding_ = static_cast<BmpCoding>(std::min(coding, 255U));
    const bool is_known = coding_ == BmpCoding::runs_of_8   ? bits_ == 8
                          : coding_ == BmpCoding::runs_of_4 ? bits_ == 4
                          : has_masks()
                              ? bits_ == 16 || bits_ == 24 || bits_ == 32
                              : coding_ == BmpCoding::plain &&
                                    (bits_ == 24 || (std::has_single_bit(bits_) && bits_ <= 32));
    if (!is_known)
      throw Error(fmt::format("{}-bit BMP with compression {} is not supported", bits_, coding));
    if (number(10, 4) > image.size()) throw Error(kDamagedImage);
    data_ = image.subspan(number(10, 4));
    if (bits_ <= 8) read_palette();
  }

  void decode() {
    if (coding_ == BmpCoding::runs_of_8 || coding_ == BmpCoding::runs_of_4) return decode_runs();
    const std::size_t row_bytes = divide_up(width_ * bits_, 8);
    const std::size_t stride = divide_up(row_bytes, 4) * 4;
    if (stride * (height_ - 1) + row_bytes > data_.size()) throw Error(kDamagedImage);
    start();
    const bool is_bgr = bits_ == 24 || (bits_ == 32 && (!has_masks() || masks() == kBgrMasks));
    if (is_bgr) raster_.swap_red_and_blue();
    std::vector<std::uint8_t> indexes(bits_ < 8 ? width_ : 0);
    for (std::size_t line = 0; line < height_; ++line) {
      const Bytes row = data_.subspan(line * stride, row_bytes);
      for (std::size_t x = 0; x < indexes.size(); ++x)
        indexes[x] = static_cast<std::uint8_t>(packed_number(row.data(), x, bits_));
      if (is_bgr) {
        raster_.put(row, bits_ / 8, 0, y_of(line));
      } else if (bits_ > 8) {
        put_masked(row, y_of(line));
      } else {
        raster_.put_indexed(bits_ == 8 ? row : indexes, palette_, y_of(line));
      }
    }
  }

 private:
  using Masks = std::array<std::uint32_t, 3>;
  static constexpr Masks kBgrMasks = {0xFF0000, 0xFF00, 0xFF};

  std::uint32_t number(std::size_t at, std::size_t size) const {
    return static_cast<std::uint32_t>(load_number(image_, at, size, false));
  }
  bool has_masks() const {
    return coding_ == BmpCoding::masks || coding_ == BmpCoding::masks_with_alpha;
  }
  Masks masks() const {
    return has_masks() ? Masks{number(54, 4), number(58, 4), number(62, 4)}
                       : Masks{0x7C00, 0x3E0, 0x1F};
  }
  std::size_t y_of(std::size_t line) const { return is_top_down_ ? line : height_ - 1 - line; }
  void start() { raster_.start(static_cast<int>(width_), static_cast<int>(height_), Colour::rgb); }

  void read_palette() {
    const std::size_t first = kFileHeaderBytes + number(14, 4);
    const std::size_t entry_bytes = is_os2_ ? 3 : 4;
    const std::size_t listed = is_os2_ ? 0 : number(46, 4);
    const std::size_t count =
        listed == 0 ? std::size_t{1} << bits_ : std::min(listed, palette_.size());
    for (std::size_t i = 0; i < count; ++i) {
      for (std::size_t c = 0; c < 3; ++c)
        palette_[i][c] = static_cast<std::uint8_t>(number(first + i * entry_bytes + 2 - c, 1));
    }
  }

  void put_masked(Bytes row, std::size_t y) {
    for (std::size_t c = 0; const std::uint32_t mask : masks()) {
      std::uint8_t* const out = raster_.row(c++, y);
      for (std::size_t x = 0; x < width_; ++x) {
        const std::uint64_t value = load_number(row, x * bits_ / 8, bits_ / 8, false) & mask;
        out[x] = static_cast<std::uint8_t>(value * 255 / std::max(mask, 1U));
      }
    }
  }

  Bytes take(std::size_t size) {
    if (size > data_.size()) throw Error(kDamagedImage);
    return std::exchange(data_, data_.subspan(size)).first(size);
  }

  // What the runs leave out has the first colour, and what passes a row's end is dropped.
  void decode_runs() {
    constexpr std::uint8_t kEndOfRow = 0;
    constexpr std::uint8_t kEndOfImage = 1;
    constexpr std::uint8_t kJump = 2;
    Buffer& indexes = raster_.scratch[1];
    indexes.resize(0);
    indexes.resize(width_ * height_);
    std::memset(indexes.data(), 0, indexes.size());
    std::size_t x = 0;
    for (std::size_t line = 0; line < height_ && (line + 1 < height_ || x < width_);) {
      const Bytes code = take(2);
      if (code[0] == 0 && code[1] == kEndOfImage) break;
      if (code[0] == 0 && code[1] == kEndOfRow) {
        x = 0, ++line;
      } else if (code[0] == 0 && code[1] == kJump) {
        const Bytes jump = take(2);
        x += jump[0], line += jump[1];
      } else {
        const bool repeats = code[0] > 0;
        const std::size_t count = repeats ? code[0] : code[1];
        const Bytes values = repeats ? code.last(1) : take(2 * divide_up(count * bits_, 16));
        for (std::size_t i = 0; i < count && x < width_; ++i, ++x) {
          indexes.data()[line * width_ + x] = static_cast<std::uint8_t>(
              packed_number(values.data(), repeats ? i % (8 / bits_) : i, bits_));
        }
      }
    }
    start();
    for (std::size_t line = 0; line < height_; ++line)
      raster_.put_indexed(indexes.bytes().subspan(line * width_, width_), palette_, y_of(line));
  }

  Bytes image_;
  Raster& raster_;
  std::size_t width_;
  std::size_t height_;
  bool is_os2_ = number(14, 4) == kOs2HeaderBytes;
  bool is_top_down_ = !is_os2_ && static_cast<std::int32_t>(number(22, 4)) < 0;
  std::size_t bits_ = number(is_os2_ ? 24 : 28, 2);
  BmpCoding coding_ = BmpCoding::plain;
  Bytes data_;
  Palette palette_{};
};

}  // namespace

void decode_bmp(Bytes image, const ImageHeader& header, Raster& raster) {
  Bmp(image, header, raster).decode();
}

}  // namespace feedbench

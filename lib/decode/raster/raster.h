#pragma once

#include <span>
#include <string>
#include <vector>

#include "decode/planes.h"

namespace feedbench {

inline constexpr const char* kDamagedImage = "the image data is damaged or cut short";

using Palette = std::array<std::array<std::uint8_t, 3>, 256>;

/// The planes of an image in a format other than JPEG, while its decoder fills them. It keeps its
/// memory from image to image.
class Raster {
 public:
  /// `bits` is Transform's.
  explicit Raster(int bits) : bits_(bits) {}

  /// YCbCr is 4:2:0, in BT.601's limited range.
  void start(int width, int height, Colour colour);

  /// Writes pixels of `bands` bytes from (x, y) on. Bands past its own, such as alpha, are dropped.
  void put(Bytes pixels, std::size_t bands, std::size_t x, std::size_t y);
  void put_indexed(Bytes indexes, const Palette& palette, std::size_t y);
  /// Pixels of 16-bit samples as 8-bit ones, until the next call.
  std::span<std::uint8_t> narrow(std::span<const std::uint16_t> pixels, std::size_t bands);
  /// For a file that stores blue first.
  void swap_red_and_blue() { std::swap(starts_[0], starts_[2]); }

  std::uint8_t* row(std::size_t plane, std::size_t y) {
    return starts_[plane] + y * planes_.plane[plane].stride;
  }
  const Planes& planes() const { return planes_; }
  /// About the samples that were narrowed; empty if all is well.
  std::string warning() const;

  /// For the decoders.
  std::array<Buffer, 2> scratch;

 private:
  int bits_;
  Planes planes_;
  std::array<std::uint8_t*, 3> starts_{};
  Buffer pixels_;
  std::vector<std::uint8_t> narrowed_;
  std::uint16_t largest_ = 0;
};

/// What to say of 16-bit samples up to `largest`, of which `bits` count. Empty if nothing.
std::string depth_warning(unsigned largest, int bits);

/// The `index`-th of the numbers of `bits` bits, 1 to 16, that are packed from the top bit on.
inline unsigned packed_number(const std::uint8_t* bytes, std::size_t index, std::size_t bits) {
  const std::size_t end = (index + 1) * bits;
  unsigned number = 0;
  for (std::size_t at = index * bits / 8; 8 * at < end; ++at) number = number << 8 | bytes[at];
  return number >> (-end & 7) & ((1U << bits) - 1);
}

}  // namespace feedbench

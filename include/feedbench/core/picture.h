#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace feedbench {

enum class Colour : std::uint8_t { grey, ycbcr, rgb };

/// A video's frame as its codec left it, in planes of 8 bits that somebody else owns.
struct Picture {
  int width_of(std::size_t plane) const {
    return ((width - 1) >> (plane > 0 ? chroma_shift_x : 0)) + 1;
  }
  int height_of(std::size_t plane) const {
    return ((height - 1) >> (plane > 0 ? chroma_shift_y : 0)) + 1;
  }

  Colour colour = Colour::ycbcr;
  /// Only the first for grey. 31 bytes past each one's last pixel can be read.
  std::array<const std::uint8_t*, 3> planes{};
  std::array<std::size_t, 3> strides{};
  int width = 0;
  int height = 0;
  /// The second and third planes are halved this many times, rounding up.
  int chroma_shift_x = 0;
  int chroma_shift_y = 0;

  // Of YCbCr: the weights of red and blue in luma, and whether black is 0 and not 16.
  float red_weight = 0.299F;
  float blue_weight = 0.114F;
  bool is_full_range = false;

  int orientation = 1;     ///< As in EXIF.
  bool is_repeat = false;  ///< The frame had no picture of its own, and this is the one before.
};

}  // namespace feedbench

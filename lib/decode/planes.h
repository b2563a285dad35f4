#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "feedbench/core/buffer.h"
#include "feedbench/core/clock.h"
#include "feedbench/core/picture.h"

namespace feedbench {

/// One channel, borrowed. 31 bytes past its last pixel can be read.
struct Plane {
  const std::uint8_t* pixels = nullptr;
  std::size_t stride = 0;
  int width = 0;
  int height = 0;
  double scale_x = 1;  ///< Its pixels per pixel of the full-size image.
  double scale_y = 1;
};

/// From YCbCr to RGB. By default JFIF's.
struct ColourMatrix {
  float luma_gain = 1;
  float luma_bias = 0;
  float red_per_cr = 1.402F;
  float green_per_cb = -0.344136F;
  float green_per_cr = -0.714136F;
  float blue_per_cb = 1.772F;
};

struct Planes {
  Colour colour = Colour::rgb;
  std::array<Plane, 3> plane;
  ColourMatrix matrix;

  std::size_t count() const { return colour == Colour::grey ? 1 : 3; }
};

/// Three full planes that follow one another at `pixels`.
inline Planes rgb_planes(const std::uint8_t* pixels, int width, int height, double scale = 1) {
  Planes planes;
  const auto stride = static_cast<std::size_t>(width);
  for (std::size_t c = 0; c < 3; ++c) {
    planes.plane[c] = {pixels + c * stride * static_cast<std::size_t>(height),
                       stride,
                       width,
                       height,
                       scale,
                       scale};
  }
  return planes;
}

inline ColourMatrix matrix_of(const Picture& picture) {
  const float red = picture.red_weight;
  const float blue = picture.blue_weight;
  const float luma_gain = picture.is_full_range ? 1 : 255.0F / 219;
  const float chroma_gain = picture.is_full_range ? 1 : 255.0F / 224;
  const float red_per_cr = 2 * (1 - red) * chroma_gain;
  const float blue_per_cb = 2 * (1 - blue) * chroma_gain;
  return {luma_gain,
          picture.is_full_range ? 0 : -16 * luma_gain,
          red_per_cr,
          -blue_per_cb * blue / (1 - red - blue),
          -red_per_cr * red / (1 - red - blue),
          blue_per_cb};
}

/// Each plane spans the whole picture, also at an odd size: so FFmpeg writes and reads them.
inline Planes planes_of(const Picture& picture) {
  Planes planes{picture.colour};
  if (picture.colour == Colour::ycbcr) planes.matrix = matrix_of(picture);
  for (std::size_t c = 0; c < planes.count(); ++c) {
    planes.plane[c] = {picture.planes[c],
                       picture.strides[c],
                       picture.width_of(c),
                       picture.height_of(c),
                       ratio(picture.width_of(c), picture.width),
                       ratio(picture.height_of(c), picture.height)};
  }
  return planes;
}

}  // namespace feedbench

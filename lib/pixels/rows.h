#pragma once

#include <algorithm>

#include "feedbench/core/error.h"
#include "feedbench/pixels/operations.h"
#include "feedbench/pixels/vectorised.h"

/// What the operations' loops share.
namespace feedbench::pixels {

using In = const std::uint8_t* __restrict;
using Out = std::uint8_t* __restrict;

inline void require(bool holds, const char* rule) {
  if (!holds) throw UsageError(rule);
}

/// Truncates.
template <class Number>
std::uint8_t to_byte(Number value) {
  const Number raised = value > 0 ? value : 0;
  return static_cast<std::uint8_t>(static_cast<int>(raised < 255 ? raised : 255));
}

/// A new image, whose rows `fill(channel, y, row)` writes.
template <class Fill>
Image by_rows(Size size, int channels, const Fill& fill) {
  Image image(size, channels);
  for (int c = 0; c < channels; ++c) {
    for (int y = 0; y < size.height; ++y) fill(c, y, image.row_to_fill(c, y));
  }
  return image;
}

/// With its edges repeated `margin` times on each side.
Image with_margin(const Image& image, int margin);

/// `affine` by nearest, for a matrix that only scales and shifts.
Image scale_nearest(const Image& image, Size size, const Matrix& matrix, Colour fill);

}  // namespace feedbench::pixels

#pragma once

#include <vector>

#include "feedbench/core/random.h"

namespace feedbench {

struct Brush {
  int span = 200;      ///< In pixels: three times the largest shapes, and at least 50.
  float detail = 1;    ///< Of the grain.
  float contrast = 1;  ///< Of the shapes.
};

/// Interleaved RGB that compresses as a photo does.
std::vector<std::uint8_t> paint_photo(int width, int height, const Brush& brush, Random& random);

}  // namespace feedbench

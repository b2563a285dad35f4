#pragma once

#include <functional>

#include "decode/raster/raster.h"
#include "feedbench/decode/image_header.h"

namespace feedbench {

/// What the rows of a PNG of 8 or 16 bits hold.
struct PlainPng {
  int colour_type = 0;
  std::size_t bands = 0;
  std::size_t sample_bytes = 0;
  bool has_palette = false;
  Palette palette{};
  std::size_t colours = 0;  ///< Of the palette.
};

/// Hands each row to `take` as it is stored, from the top. False, perhaps after some rows, for all
/// but a flawless, non-interlaced PNG of 8 or 16 bits.
bool read_plain_png(Bytes image, const ImageHeader& header, std::array<Buffer, 2>& scratch,
                    const std::function<void(const PlainPng& png, Bytes row, int y)>& take);

}  // namespace feedbench

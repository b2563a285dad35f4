#pragma once

#include "decode/placement.h"
#include "decode/raster/raster.h"
#include "feedbench/decode/image_header.h"

/// Each of these decodes an image that `inspect_image` has accepted, as stored, at its header's
/// size. Each throws Error, and prints nothing.
namespace feedbench {

/// False, instead of any error, for all but a flawless, non-interlaced PNG of 8 or 16 bits.
bool decode_plain_png(Bytes image, const ImageHeader& header, Raster& raster);
void decode_png_with_libpng(Bytes image, const ImageHeader& header, Raster& raster);

/// It may leave out the rows below `y`.
void decode_webp(Bytes image, const ImageHeader& header, const Extent& y, Raster& raster);
void decode_tiff(Bytes image, const ImageHeader& header, Raster& raster);
void decode_bmp(Bytes image, const ImageHeader& header, Raster& raster);
void decode_pnm(Bytes image, const ImageHeader& header, Raster& raster);

void decode_avif(Bytes image, const ImageHeader& header, Raster& raster);

/// Returns its size, and sets its orientation in `header`. It loads libavif.
std::pair<std::uint32_t, std::uint32_t> inspect_avif(Bytes image, ImageHeader& header);
/// Zeros if its header gives none.
std::pair<std::uint32_t, std::uint32_t> size_of_pnm(Bytes image);

}  // namespace feedbench

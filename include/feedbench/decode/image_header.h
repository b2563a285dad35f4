#pragma once

#include <optional>

#include "feedbench/core/buffer.h"
#include "feedbench/core/image_format.h"
#include "feedbench/core/limits.h"

namespace feedbench {

struct ImageHeader {
  ImageFormat format = ImageFormat::unknown;
  int width = 0;
  int height = 0;
  int orientation = 1;       ///< EXIF's 1 to 8.
  bool progressive = false;  ///< Of a JPEG.
  int channels = 3;          ///< Of a JPEG or a PNG. A palette is one.
  int chroma_step_x = 1;     ///< See JpegOptions.
  int chroma_step_y = 1;
  bool lossless = false;  ///< Of a WebP.
};

/// Reads the header without setting memory aside. Throws Error for what is no image, is past a
/// limit, or is a kind of JPEG or TIFF that cannot be decoded.
ImageHeader inspect_image(Bytes image, const Limits& limits);

/// Whether a JPEG runs to its end marker.
bool jpeg_is_complete(Bytes image);

/// A whole-number tag's first value, in the first directory of a TIFF file or an EXIF block.
std::optional<std::uint32_t> find_tiff_tag(Bytes tiff, std::uint16_t tag);

}  // namespace feedbench

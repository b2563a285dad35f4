#pragma once

#include <string_view>

#include "feedbench/core/buffer.h"

namespace feedbench {

enum class ImageFormat : std::uint8_t {
  unknown,
  jpeg,
  png,
  bmp,
  webp,
  tiff,
  pnm,
  video,
  avif,
  array
};

/// The format that the first 32 bytes announce.
ImageFormat sniff_image(Bytes bytes);

/// For the first 512 bytes of a sound file of a kind that feedbench does not read: what it is, and
/// what to do about it. Empty for any other.
std::string foreign_format_problem(Bytes head);

std::string_view name_of(ImageFormat format);

/// Whether a file of that format may have lost detail.
inline bool may_be_lossy(ImageFormat format) {
  return format == ImageFormat::jpeg || format == ImageFormat::webp || format == ImageFormat::avif;
}

/// What follows the last dot of the base name, in lower case; empty if there is none.
std::string extension_of(std::string_view path);

/// Whether the name says that the file is meant as an image. Its bytes decide the format.
bool has_image_extension(std::string_view path);

}  // namespace feedbench

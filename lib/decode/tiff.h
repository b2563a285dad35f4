#pragma once

#include <optional>
#include <string>

#include "feedbench/core/buffer.h"

/// The first directory of a TIFF or BigTIFF file, or of an EXIF block.
namespace feedbench::tiff {

inline constexpr std::uint16_t kWidth = 256;
inline constexpr std::uint16_t kHeight = 257;

/// EXIF's 1 to 8; 1 if there is none.
int orientation_of(Bytes tiff);

/// Throws Error for samples that are no 8-bit or 16-bit colours.
void require_colours(Bytes tiff);

/// Why a decoder may refuse a file that is sound; empty if it is of a usual kind.
std::string unusual_kind(Bytes tiff, bool reads_packed_bits);

/// Whether its colours are stored multiplied by an alpha band.
bool is_premultiplied(Bytes tiff);

/// A copy whose tags keep libtiff from turning the image, and from multiplying it by its alpha.
/// Empty if the file needs none.
std::string with_pixels_as_stored(Bytes tiff);

}  // namespace feedbench::tiff

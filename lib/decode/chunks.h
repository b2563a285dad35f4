#pragma once

#include <string>

#include "feedbench/core/buffer.h"

/// PNG and WebP files as their lists of chunks.
namespace feedbench {

/// The body of the first chunk with that name; empty if there is none.
Bytes find_png_chunk(Bytes png, std::string_view name);
Bytes find_webp_chunk(Bytes webp, std::string_view name);

/// The first frame of an animated WebP, as a file of its own. Empty for a still image.
std::string first_frame_of_webp(Bytes webp);

}  // namespace feedbench

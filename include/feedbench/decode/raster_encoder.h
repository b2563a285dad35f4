#pragma once

#include <string>

#include "feedbench/core/buffer.h"

/// Each encodes interleaved bytes that fill the given size. Any thread may call them. They throw
/// Error.
namespace feedbench {

/// Of grey, grey and alpha, RGB or RGBA.
std::string encode_png(Bytes pixels, int width, int height, int channels);

std::string encode_webp(Bytes rgb, int width, int height, int quality, bool lossless);

}  // namespace feedbench

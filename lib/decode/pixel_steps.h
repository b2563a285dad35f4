#pragma once

#include "feedbench/core/geometry.h"
#include "feedbench/core/random.h"
#include "feedbench/decode/steps.h"
#include "feedbench/pixels/image.h"

namespace feedbench {

/// Draws the step's parameters, and applies it to an RGB image. Geometry and erasing leave it as it
/// is. What moves pixels is appended to `warps`.
pixels::Image apply_to_pixels(const Step& step, const pixels::Image& image, Random& random,
                              std::vector<Warp>& warps);

}  // namespace feedbench

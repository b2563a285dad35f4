#include "feedbench/decode/transform.h"

#include <cmath>

#include "decode/step_checks.h"

namespace feedbench {

Interpolation Transform::interpolation() const {
  if (geometry() == nullptr) return Interpolation::bilinear;
  const auto* crop = geometry()->as<steps::RandomResizedCrop>();
  return crop != nullptr ? crop->interpolation
                         : geometry()->as<steps::ResizeAndCrop>()->interpolation;
}

void Transform::validate() const {
  if (bits < 8 || bits > 16) throw UsageError("the significant bits must be from 8 to 16");
  if (std::min(width, height) < 1 || std::max(width, height) > kLargestSide) {
    throw UsageError("the output's width and height must be from 1 to 16384");
  }
  if (std::isnan(crop_share) || crop_share < kLeastCropShare || crop_share > 1)
    throw UsageError("the crop share must be from 0.01 to 1");
  if (crop_share < 1 && fit != Fit::crop)
    throw UsageError("a crop share needs " + option_name("fit=\"crop\"", "--fit crop"));
  for (std::size_t c = 0; c < 3; ++c) {
    if (!std::isfinite(mean[c]) || !std::isfinite(deviation[c]) || deviation[c] <= 0) {
      throw UsageError("each mean must be finite, and each deviation above 0");
    }
  }
  check_steps(*this);
}

}  // namespace feedbench

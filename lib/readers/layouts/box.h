#pragma once

#include <algorithm>
#include <optional>

#include "feedbench/core/fields.h"

namespace feedbench {

/// In fractions of the image.
struct Box {
  /// What is left of it in the output; unset if nothing.
  std::optional<Box> moved_to(const ImageFrame& frame) const {
    const auto [left, right] =
        std::minmax({frame.left + x1 * frame.width, frame.left + x2 * frame.width});
    const auto [top, bottom] =
        std::minmax({frame.top + y1 * frame.height, frame.top + y2 * frame.height});
    if (right <= 0 || left >= 1 || bottom <= 0 || top >= 1) return std::nullopt;
    return Box{label, std::max(left, 0.0), std::max(top, 0.0), std::min(right, 1.0),
               std::min(bottom, 1.0)};
  }

  /// As kBoxesField has it.
  void append_to(SampleField::Floats& floats) const {
    for (const double number : {label, x1, y1, x2, y2})
      floats.push_back(static_cast<float>(number));
  }

  double label = 0;
  double x1 = 0;
  double y1 = 0;
  double x2 = 0;
  double y2 = 0;
};

}  // namespace feedbench

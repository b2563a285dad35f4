#pragma once

#include <algorithm>
#include <optional>

#include "feedbench/core/fields.h"

namespace feedbench {

/// In fractions of the image.
struct Box {
  /// What is left of it in the output; unset if nothing.
  std::optional<Box> moved_to(const ImageFrame& frame) const {
    const Box box = between(frame.to_output({x1, y1}), frame.to_output({x2, y2}));
    if (box.x2 <= 0 || box.x1 >= 1 || box.y2 <= 0 || box.y1 >= 1) return std::nullopt;
    return Box{label, std::max(box.x1, 0.0), std::max(box.y1, 0.0), std::min(box.x2, 1.0),
               std::min(box.y2, 1.0)};
  }

  /// Of one that counts in those pixels.
  Box in_fractions(const PixelSpace& space) const {
    return between(space.to_fractions(x1, y1), space.to_fractions(x2, y2));
  }

  /// With this one's label, and these opposite corners.
  Box between(Point a, Point b) const {
    return {label, std::min(a.x, b.x), std::min(a.y, b.y), std::max(a.x, b.x), std::max(a.y, b.y)};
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

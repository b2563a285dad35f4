#pragma once

#include "feedbench/core/fields.h"
#include "feedbench/decode/transform.h"

namespace feedbench {

/// A stretch of one axis of the stored image, in its full-size pixels.
struct Extent {
  double begin = 0;
  double length = 0;
  bool reversed = false;

  double end() const { return begin + length; }
};

/// Which part of a stored image goes where in the output.
struct Placement {
  Extent x;
  Extent y;
  bool transposed = false;  ///< Stored x runs down the output.

  // The part of the output that the image covers. The rest is padding.
  int left = 0;
  int top = 0;
  int width = 0;
  int height = 0;

  ImageFrame frame;

  /// Stored pixels per output pixel, along the axis that has fewer.
  double shrink() const;
};

/// Whether `place_image` does that step of `transform`: geometry, and the flips that give the same
/// wherever they stand.
bool is_in_placement(const Step& step, const Transform& transform);

Placement place_image(int width, int height, int orientation, const Transform& transform,
                      std::uint64_t seed);

}  // namespace feedbench

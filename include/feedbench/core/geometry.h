#pragma once

#include <array>
#include <vector>

namespace feedbench {

/// In fractions of an image, from its top left.
struct Point {
  double x = 0;
  double y = 0;
};

/// From an upright image to its pixels as they are stored under an EXIF orientation, and back.
Point to_stored(Point upright, int orientation);
Point to_upright(Point stored, int orientation);

/// Where a whole image lies in the output that was made of it, in fractions of the output. A crop
/// reaches past 0 to 1, and a mirrored image has a negative width.
struct ImageFrame {
  /// Where a point of the upright image is in the output, and back.
  Point to_output(Point upright) const;
  Point from_output(Point output) const;

  double left = 0;
  double top = 0;
  double width = 1;
  double height = 1;
  /// The image's EXIF orientation if the output was not turned upright, and else 1.
  int orientation = 1;

  bool operator==(const ImageFrame&) const = default;
};

/// A shear, shift, turn or flip of a whole output. What is at (x, y) afterwards, in pixels, was at
/// (ax + by + c, dx + ey + f).
using Warp = std::array<double, 6>;

/// The picture in whose pixels an annotation counts.
struct PixelSpace {
  Point to_fractions(double x, double y) const {
    return to_upright({x / width, y / height}, orientation);
  }

  double width = 1;
  double height = 1;
  int orientation = 1;  ///< Not 1 if it counts in pixels that are stored under that orientation.
};

/// The part of a polygon that lies within 0 to 1. Empty if there is none.
std::vector<Point> clipped(std::vector<Point> polygon);
double area_of(const std::vector<Point>& polygon);

}  // namespace feedbench

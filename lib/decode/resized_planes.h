#pragma once

#include <cmath>

#include "decode/placement.h"
#include "decode/planes.h"
#include "feedbench/pixels/operations.h"

namespace feedbench {

/// What `x` and `y` cover of a JPEG's planes, at `size`, as grey or RGB. It reads nothing outside.
inline pixels::Image resized_planes(const Planes& planes, const Extent& x, const Extent& y,
                                    pixels::Size size, Interpolation filter) {
  std::array<pixels::Image, 3> resized;
  for (std::size_t c = 0; c < planes.count(); ++c) {
    const Plane& plane = planes.plane[c];
    const double left = std::floor(x.begin * plane.scale_x);
    const double top = std::floor(y.begin * plane.scale_y);
    const pixels::Box box{
        static_cast<float>(x.begin * plane.scale_x - left),
        static_cast<float>(y.begin * plane.scale_y - top),
        static_cast<float>(std::min<double>(x.end() * plane.scale_x, plane.width) - left),
        static_cast<float>(std::min<double>(y.end() * plane.scale_y, plane.height) - top)};
    const pixels::Image covered =
        pixels::Image::borrowing(plane.pixels, plane.stride, {plane.width, plane.height})
            .part({static_cast<int>(left), static_cast<int>(top),
                   static_cast<int>(std::ceil(box.right)), static_cast<int>(std::ceil(box.bottom))});
    resized[c] = pixels::resize(covered, size, filter, box);
  }
  if (planes.count() == 1) return resized[0];
  const pixels::Image merged = pixels::Image::merged(resized[0], resized[1], resized[2]);
  return planes.colour == Colour::ycbcr ? pixels::ycbcr_to_rgb(merged) : merged;
}

}  // namespace feedbench

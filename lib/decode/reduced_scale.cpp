#include "decode/reduced_scale.h"

#include <cmath>

#include "feedbench/pixels/vectorised.h"

namespace feedbench::baseline {
namespace {

// A reduced image keeps at least this many pixels for each of the output's, along each axis.
constexpr double kLeastOversampling = 2;
// Its outermost pixels also hold some of what lies around the region, and so must be few.
constexpr int kShortestSide = 96;
constexpr double kSquaredErrorAt33Decibels = 255.0 * 255 / 1995;
// A reduced scale blurs and aliases fine detail. The squared error that this leaves is about a
// share of the squared steps between neighbours, and falls with the oversampling's fourth power.
// Noise needs this share for each axis, and photos far less.
constexpr double kErrorPerStep = 0.25;

// The whole pixels of a plane that a placement touches, and its edges among them.
struct CoveredPart {
  CoveredPart(const Plane& plane, const Placement& place) {
    const double left = std::floor(place.x.begin * plane.scale_x);
    const double top = std::floor(place.y.begin * plane.scale_y);
    box = {static_cast<float>(place.x.begin * plane.scale_x - left),
           static_cast<float>(place.y.begin * plane.scale_y - top),
           static_cast<float>(std::min<double>(place.x.end() * plane.scale_x, plane.width) - left),
           static_cast<float>(std::min<double>(place.y.end() * plane.scale_y, plane.height) - top)};
    image = pixels::Image::borrowing(plane.pixels, plane.stride, {plane.width, plane.height})
                .part({static_cast<int>(left), static_cast<int>(top),
                       static_cast<int>(std::ceil(box.right)),
                       static_cast<int>(std::ceil(box.bottom))});
  }

  pixels::Box box;
  pixels::Image image;
};

void add_squared_steps(const std::uint8_t* __restrict from, const std::uint8_t* __restrict to,
                       int count, double* __restrict sum) {
  std::uint32_t squares = 0;
  for (int x = 0; x < count; ++x) squares += (to[x] - from[x]) * (to[x] - from[x]);
  *sum += squares;
}

double likely_squared_error(const Planes& planes, const Placement& place, pixels::Size size) {
  double error = 0;
  for (std::size_t c = 0; c < planes.count(); ++c) {
    const pixels::Image covered = CoveredPart(planes.plane[c], place).image;
    double across = 0;
    double down = 0;
    for (int y = 0; y + 1 < covered.height(); ++y) {
      const std::uint8_t* row = covered.row(0, y);
      pixels::vectorised<add_squared_steps>(row, row + 1, covered.width() - 1, &across);
      pixels::vectorised<add_squared_steps>(row, covered.row(0, y + 1), covered.width(), &down);
    }
    const auto weight = [](int outputs, int length) {
      return std::pow(std::min(ratio(outputs, length), 1.25), 4);
    };
    error += (across * weight(size.width, covered.width()) +
              down * weight(size.height, covered.height())) /
             covered.width() / covered.height();
  }
  return kErrorPerStep * error;
}

pixels::Image resized_planes(const Planes& planes, const Placement& place, pixels::Size size,
                             Interpolation filter) {
  const auto resized = [&](std::size_t c) {
    const CoveredPart part(planes.plane[c], place);
    return pixels::resize(part.image, size, filter, part.box);
  };
  if (planes.count() == 1) return resized(0);
  return pixels::ycbcr_to_rgb(pixels::Image::merged(resized(0), resized(1), resized(2)));
}

}  // namespace

std::optional<pixels::Image> ReducedDecoder::decode(const Frame& frame,
                                                    const pixels::Region& region, pixels::Size size,
                                                    Interpolation filter) {
  const Placement place{.x = {static_cast<double>(region.left), static_cast<double>(region.width)},
                        .y = {static_cast<double>(region.top), static_cast<double>(region.height)},
                        .width = size.width,
                        .height = size.height};
  // The estimate does not hold for sharper filters.
  if (filter != Interpolation::bilinear && filter != Interpolation::bicubic) return std::nullopt;
  for (int divisor = 8; divisor > 1; divisor /= 2) {
    if (place.shrink() < kLeastOversampling * divisor ||
        std::min(region.width, region.height) < kShortestSide * divisor)
      continue;
    Planes planes{frame.components.size() == 1 ? Colour::grey : Colour::ycbcr};
    if (divisor == 8 ? !dc_decoder_.decode(frame, planes)
                     : !scaled_decoder_.decode(frame, divisor, place.x, place.y, planes))
      break;
    if (likely_squared_error(planes, place, size) <= kSquaredErrorAt33Decibels)
      return resized_planes(planes, place, size, filter);
  }
  return std::nullopt;
}

}  // namespace feedbench::baseline

#include "decode/placement.h"

#include <algorithm>
#include <cmath>
#include <tuple>
#include <utility>

#include "feedbench/core/random.h"

namespace feedbench {
namespace {

void crop_centre(double aspect, Extent& x, Extent& y) {
  const double width = std::min(x.length, y.length * aspect);
  const double height = width / aspect;
  x = {(x.length - width) / 2, width};
  y = {(y.length - height) / 2, height};
}

// Rounds as torchvision's Resize and CenterCrop do, since half a pixel shows in fine detail.
void crop_share_of_centre(const Transform& transform, Extent& x, Extent& y) {
  const auto whole = [](double pixels) { return std::floor(pixels + 1e-6); };
  const double gain = std::max(whole(transform.width / transform.crop_share) / x.length,
                               whole(transform.height / transform.crop_share) / y.length);
  const auto centre = [&](double length, int kept) {
    const double resized = whole(length * gain);
    return Extent{std::nearbyint((resized - kept) / 2) * length / resized, kept * length / resized};
  };
  x = centre(x.length, transform.width);
  y = centre(y.length, transform.height);
}

void crop_at_random(const steps::RandomResizedCrop& crop, Random& random, Extent& x, Extent& y) {
  for (int attempt = 0; attempt < 10; ++attempt) {
    const double area = x.length * y.length * random.between(crop.scale.low, crop.scale.high);
    const double aspect =
        std::exp(random.between(std::log(crop.ratio.low), std::log(crop.ratio.high)));
    const double width = std::round(std::sqrt(area * aspect));
    const double height = std::round(std::sqrt(area / aspect));
    if (width < 1 || height < 1 || width > x.length || height > y.length) continue;
    x = {std::floor(random.between(0, x.length - width + 1)), width};
    y = {std::floor(random.between(0, y.length - height + 1)), height};
    return;
  }
  crop_centre(std::clamp(x.length / y.length, crop.ratio.low, crop.ratio.high), x, y);
}

void resize_and_crop(const steps::ResizeAndCrop& resize, const Transform& transform, Random& random,
                     Extent& x, Extent& y) {
  const double shorter = std::min(x.length, y.length);
  const auto window = [&](double length, int given, int kept) {
    const double resized = resize.height > 0 ? given : std::floor(resize.width * length / shorter);
    const double begin = resize.is_random ? std::floor(random.between(0, resized - kept + 1))
                                          : std::nearbyint((resized - kept) / 2);
    return Extent{begin * length / resized, kept * length / resized};
  };
  x = window(x.length, resize.width, transform.width);
  y = window(y.length, resize.height, transform.height);
}

// Of an upright picture of that size.
ImageFrame frame_of(const Placement& place, double width, double height,
                    const Transform& transform) {
  // A reversed extent puts the image's far edge first.
  const auto along = [](const Extent& extent, double length, int start, int covered, int side) {
    const double before = extent.begin / extent.length * covered;
    const double size = length / extent.length * covered / side;
    return extent.reversed ? std::pair((start + covered + before) / side, -size)
                           : std::pair((start - before) / side, size);
  };
  ImageFrame frame;
  std::tie(frame.left, frame.width) =
      along(place.x, width, place.left, place.width, transform.width);
  std::tie(frame.top, frame.height) =
      along(place.y, height, place.top, place.height, transform.height);
  return frame;
}

void mirror(Extent& extent, int size) {
  extent.begin = size - extent.end();
  extent.reversed = !extent.reversed;
}

}  // namespace

double Placement::shrink() const {
  return std::min(x.length / (transposed ? height : width),
                  y.length / (transposed ? width : height));
}

bool is_in_placement(const Step& step, const Transform& transform) {
  return step.is_geometry() ||
         (step.as<steps::Flip>() != nullptr &&
          std::none_of(transform.steps.data(), &step, [](const Step& one) { return one.warps(); }));
}

Placement place_image(int width, int height, int orientation, const Transform& transform,
                      std::uint64_t seed) {
  const int left_unturned = transform.upright ? 1 : std::exchange(orientation, 1);
  Placement place;
  place.transposed = orientation >= 5;
  place.width = transform.width;
  place.height = transform.height;

  // First in the upright picture.
  place.x.length = place.transposed ? height : width;
  place.y.length = place.transposed ? width : height;
  Random random(seed);
  if (const Step* geometry = transform.geometry()) {
    if (const auto* crop = geometry->as<steps::RandomResizedCrop>())
      crop_at_random(*crop, random, place.x, place.y);
    if (const auto* resize = geometry->as<steps::ResizeAndCrop>())
      resize_and_crop(*resize, transform, random, place.x, place.y);
  } else if (transform.fit == Fit::crop && transform.crop_share < 1) {
    crop_share_of_centre(transform, place.x, place.y);
  } else if (transform.fit == Fit::crop) {
    crop_centre(static_cast<double>(transform.width) / transform.height, place.x, place.y);
  } else if (transform.fit == Fit::random_crop) {
    crop_at_random({}, random, place.x, place.y);
    place.x.reversed = random.below(2) == 1;
  } else if (transform.fit == Fit::pad) {
    const double gain =
        std::min(transform.width / place.x.length, transform.height / place.y.length);
    place.width = std::max(1, static_cast<int>(std::lround(place.x.length * gain)));
    place.height = std::max(1, static_cast<int>(std::lround(place.y.length * gain)));
    place.left = (transform.width - place.width) / 2;
    place.top = (transform.height - place.height) / 2;
  }

  for (const Step& step : transform.steps) {
    const auto* flip = step.as<steps::Flip>();
    if (flip == nullptr || !is_in_placement(step, transform) || random.between(0, 1) >= step.chance)
      continue;
    if (flip->is_vertical) {
      place.y.reversed = !place.y.reversed;
      place.top = transform.height - place.top - place.height;
    } else {
      place.x.reversed = !place.x.reversed;
      place.left = transform.width - place.left - place.width;
    }
  }

  place.frame = frame_of(place, place.transposed ? height : width,
                         place.transposed ? width : height, transform);
  place.frame.orientation = left_unturned;

  // Then back to the picture as it is stored.
  if (place.transposed) std::swap(place.x, place.y);
  if (orientation == 2 || orientation == 3 || orientation == 7 || orientation == 8)
    mirror(place.x, width);
  if (orientation == 3 || orientation == 4 || orientation == 6 || orientation == 7)
    mirror(place.y, height);
  return place;
}

}  // namespace feedbench

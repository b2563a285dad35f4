#include <cmath>
#include <numbers>

#include "pixels/kernels.h"
#include "pixels/rows.h"

namespace feedbench::pixels {
namespace {

double sinc(double t) {
  const double angle = t * std::numbers::pi;
  return t == 0 ? 1 : std::sin(angle) / angle;
}

double support_of(Interpolation filter) {
  return filter == Interpolation::box       ? 0.5
         : filter == Interpolation::bicubic ? 2
         : filter == Interpolation::lanczos ? 3
                                            : 1;
}

// The order of each sum and product decides the last bit.
double weight_at(Interpolation filter, double t) {
  const double d = std::abs(t);
  switch (filter) {
    case Interpolation::bilinear:
      return d < 1 ? 1 - d : 0;
    case Interpolation::bicubic:
      return d < 1 ? (1.5 * d - 2.5) * d * d + 1 : d < 2 ? (((d - 5) * d + 8) * d - 4) * -0.5 : 0;
    case Interpolation::lanczos:
      return t >= -3 && t < 3 ? sinc(t) * sinc(t / 3) : 0;
    case Interpolation::hamming:
      return d == 0 ? 1 : d < 1 ? sinc(d) * (0.54F + 0.46F * std::cos(d * std::numbers::pi)) : 0;
    default:
      return t > -0.5 && t <= 0.5 ? 1 : 0;
  }
}

// `outputs` pixels that show an axis of `length` pixels from `begin` to `end`.
class Axis {
 public:
  Axis(int length, float begin, float end, int outputs, Interpolation filter)
      : length_(length),
        outputs_(outputs),
        filter_(filter),
        begin_(begin),
        scale_(static_cast<double>(end - begin) / outputs),
        reach_(support_of(filter) * std::max(scale_, 1.0)),
        changes_(outputs != length || begin != 0 || end != static_cast<float>(length)) {}

  bool changes() const { return changes_; }
  int lowest() const { return first_of(0); }
  int count() const { return std::max(end_of(outputs_ - 1) - lowest(), 1); }

  // Its pixels count from `lowest`.
  Taps taps(bool goes_across) const {
    const int mask = goes_across ? ~1 : ~0;
    const int origin = lowest();
    Taps taps;
    taps.first.resize((outputs_ + 15) / 16 * 16);
    for (int i = 0; i < outputs_; ++i) {
      taps.first[i] = (first_of(i) - origin) & mask;
      taps.steps = std::max(taps.steps, (end_of(i) - origin - taps.first[i] + 1) / 2);
    }
    taps.pairs.resize(taps.first.size() * taps.steps);
    std::vector<double> weights(2 * static_cast<std::size_t>(taps.steps));
    const double shrink = 1 / std::max(scale_, 1.0);
    for (int i = 0; i < outputs_; ++i) {
      const int first = first_of(i);
      const int count = end_of(i) - first;
      double sum = 0;
      for (int k = 0; k < count; ++k)
        sum += weights[k] = weight_at(filter_, (first + k - centre_of(i) + 0.5) * shrink);
      for (int k = 0, place = first - origin - taps.first[i]; k < count; ++k, ++place) {
        const double scaled =
            (sum != 0 ? weights[k] / sum : weights[k]) * (1 << Taps::kFractionBits);
        const auto fixed = static_cast<int>(scaled + std::copysign(0.5, scaled));
        Taps::Pair& pair = taps.pairs[static_cast<std::size_t>(i) * taps.steps + place / 2];
        pair.high[place % 2] = static_cast<std::int16_t>(fixed >> 8);
        pair.low[place % 2] = static_cast<std::int16_t>(fixed & 255);
      }
    }
    return taps;
  }

 private:
  // The sum is rounded too, so this is not quite lround.
  static int rounded(double place) {
    return static_cast<int>(place + 0.5);  // NOLINT(bugprone-incorrect-roundings)
  }
  double centre_of(int output) const { return begin_ + (output + 0.5) * scale_; }
  int first_of(int output) const {
    return std::clamp(rounded(centre_of(output) - reach_), 0, length_ - 1);
  }
  int end_of(int output) const { return std::min(rounded(centre_of(output) + reach_), length_); }

  int length_;
  int outputs_;
  Interpolation filter_;
  double begin_;
  double scale_;
  double reach_;
  bool changes_;
};

}  // namespace

Image resize(const Image& image, Size size, Interpolation filter, std::optional<Box> box) {
  const Box all{0, 0, static_cast<float>(image.width()), static_cast<float>(image.height())};
  const auto [left, top, right, bottom] = box.value_or(all);
  require(left >= 0 && top >= 0 && left < right && top < bottom && right <= all.right &&
              bottom <= all.bottom,
          "the box does not lie in the image");
  if (filter == Interpolation::nearest) {
    return scale_nearest(image, size,
                         {static_cast<double>(right - left) / size.width, 0, left, 0,
                          static_cast<double>(bottom - top) / size.height, top},
                         {});
  }
  Image resized(size, image.channels());
  const Axis x(image.width(), left, right, size.width, filter);
  const Axis y(image.height(), top, bottom, size.height, filter);
  if (!x.changes() && !y.changes()) return image;
  const Image used = image.part({x.lowest(), y.lowest(), x.count(), y.count()});
  const Taps across = x.changes() ? x.taps(true) : Taps();
  const Taps down = y.changes() ? y.taps(false) : Taps();
  const Image between = x.changes() && y.changes() ? Image({size.width, y.count()}, 1) : Image();
  for (int c = 0; c < image.channels(); ++c) {
    if (x.changes())
      resize_across(used.channel(c), across, y.changes() ? between.channel(0) : resized.channel(c));
    if (y.changes()) resize_down(x.changes() ? between : used.channel(c), down, resized.channel(c));
  }
  return resized;
}

}  // namespace feedbench::pixels

#include "decode/pixel_steps.h"

#include <cmath>
#include <numbers>
#include <numeric>

#include "feedbench/pixels/operations.h"

namespace feedbench {
namespace {

using pixels::Image;

template <class Function>
Image mapped(const Image& image, const Function& function) {
  pixels::Table table{};
  for (int value = 0; value < 256; ++value)
    table[value] = static_cast<std::uint8_t>(function(value));
  return pixels::look_up(image, std::vector(image.channels(), table));
}

Image solarized(const Image& image, double threshold) {
  return mapped(image, [&](int value) { return value < threshold ? value : 255 - value; });
}

Image as_grey(const Image& image) {
  const Image grey = pixels::grey(image);
  return Image::merged(grey, grey, grey);
}

enum class Quality : std::uint8_t { brightness, saturation, contrast, sharpness };

Image enhanced(const Image& image, Quality quality, double factor) {
  const Image without = quality == Quality::brightness   ? pixels::flat(image.size(), 3, {})
                        : quality == Quality::saturation ? as_grey(image)
                        : quality == Quality::contrast   ? pixels::mean_grey(image)
                                                         : pixels::smooth(image);
  return pixels::blend(without, image, static_cast<float>(factor));
}

Image with_hue_turned(const Image& image, double turns) {
  const Image hsv = pixels::rgb_to_hsv(image);
  const Image hue =
      mapped(hsv.channel(0), [&](int h) { return h + static_cast<int>(turns * 255); });
  return pixels::hsv_to_rgb(Image::merged(hue, hsv.channel(1), hsv.channel(2)));
}

// What each operation of an automatic augmentation does at its largest magnitude.
struct Strongest {
  double shear;
  double shift_x;
  double shift_y;
  double degrees;
  double enhancement;
  double dropped_bits;
};

// Anticlockwise, about the centre.
pixels::Matrix rotation(double degrees, pixels::Size size) {
  const auto rounded = [](double value) { return std::round(value * 1e15) / 1e15; };
  const double cos = rounded(std::cos(degrees * std::numbers::pi / 180));
  const double sin = rounded(std::sin(degrees * std::numbers::pi / 180));
  const double x = size.width / 2.0;
  const double y = size.height / 2.0;
  return {cos, -sin, x - cos * x + sin * y, sin, cos, y - sin * x - cos * y};
}

// One of the 14 operations, at `strength` from 0 to 1.
template <class Augment>
Image any_operation(const Image& image, const Augment& augment, const Strongest& strongest,
                    double strength, Random& random, std::vector<Warp>& warps) {
  const std::uint64_t operation = random.below(14);
  const double signed_strength = random.below(2) == 0 ? strength : -strength;
  // torchvision holds its magnitudes as floats.
  const auto scaled = [&](double most) -> double {
    return static_cast<float>(most * signed_strength);
  };
  const auto warped = [&](const pixels::Matrix& matrix) {
    warps.push_back(matrix);
    return pixels::affine(image, image.size(), matrix, augment.interpolation, augment.fill);
  };
  switch (operation) {
    case 0:
      return image;
    case 1:
      return warped({1, scaled(strongest.shear), 0, 0, 1, 0});
    case 2:
      return warped({1, 0, 0, scaled(strongest.shear), 1, 0});
    case 3:
      return warped({1, 0, std::trunc(scaled(strongest.shift_x)), 0, 1, 0});
    case 4:
      return warped({1, 0, 0, 0, 1, std::trunc(scaled(strongest.shift_y))});
    case 5:
      return warped(rotation(scaled(strongest.degrees), image.size()));
    case 6: {
      const auto dropped = static_cast<int>(std::nearbyint(strength * strongest.dropped_bits));
      return mapped(image, [&](int value) { return value >> dropped << dropped; });
    }
    case 7:
      return solarized(image, static_cast<float>(255 * (1 - strength)));
    case 8:
      return pixels::autocontrast(image);
    case 9:
      return pixels::equalize(image);
    default:
      return enhanced(image, static_cast<Quality>(operation - 10),
                      1 + scaled(strongest.enhancement));
  }
}

// Without the outer taps that are too small to change a level, which are most of them.
std::vector<double> gaussian(int kernel, int side, double sigma) {
  constexpr double kReachInSigmas = 4.5;
  const int radius =
      std::min(kernel > 0 ? kernel / 2 : side / 20, static_cast<int>(kReachInSigmas * sigma));
  std::vector<double> weights;
  for (int k = -radius; k <= radius; ++k)
    weights.push_back(std::exp(-0.5 * k * k / (sigma * sigma)));
  const double sum = std::reduce(weights.begin(), weights.end());
  for (double& weight : weights) weight /= sum;
  return weights;
}

struct PixelStepper {
  Image operator()(const steps::Flip& flip) const {
    const double width = image.width();
    const double height = image.height();
    warps.push_back(flip.is_vertical ? Warp{1, 0, 0, 0, -1, height} : Warp{-1, 0, width, 0, 1, 0});
    return flip.is_vertical ? image.upside_down() : pixels::mirror(image);
  }

  Image operator()(const steps::RandAugment& augment) const {
    constexpr double kShift = 150.0 / 331;
    const Strongest strongest{0.3, kShift * image.width(), kShift * image.height(), 30, 0.9, 4};
    Image result = image;
    for (int done = 0; done < augment.operations; ++done)
      result = any_operation(result, augment, strongest,
                             augment.magnitude / (augment.magnitude_bins - 1.0), random, warps);
    return result;
  }

  Image operator()(const steps::TrivialAugment& augment) const {
    const auto bin = static_cast<double>(random.below(augment.magnitude_bins));
    return any_operation(image, augment, {0.99, 32, 32, 135, 0.99, 6},
                         bin / (augment.magnitude_bins - 1), random, warps);
  }

  Image operator()(const steps::ColorJitter& jitter) const {
    const std::array ranges = {jitter.brightness, jitter.saturation, jitter.contrast, jitter.hue};
    std::array order = {0, 1, 2, 3};
    random.shuffle(order);
    Image result = image;
    for (const int which : order) {
      if (!ranges[which]) continue;
      const double value = random.between(ranges[which]->low, ranges[which]->high);
      result = which == 3 ? with_hue_turned(result, value)
                          : enhanced(result, static_cast<Quality>(which), value);
    }
    return result;
  }

  Image operator()(const steps::Grayscale& /*grayscale*/) const { return as_grey(image); }
  Image operator()(const steps::Solarize& step) const { return solarized(image, step.threshold); }

  Image operator()(const steps::GaussianBlur& blur) const {
    const double sigma = random.between(blur.sigma.low, blur.sigma.high);
    const std::vector<double> across = gaussian(blur.kernel_width, image.width(), sigma);
    const std::vector<double> down = gaussian(blur.kernel_height, image.height(), sigma);
    pixels::Weights weights{{static_cast<int>(across.size()), static_cast<int>(down.size())}};
    for (const double y : down) {
      for (const double x : across) weights.values.push_back(static_cast<float>(x * y));
    }
    return pixels::convolve(image, weights);
  }

  Image operator()(const auto& /*not_on_pixels*/) const { return image; }

  const Image& image;
  Random& random;
  std::vector<Warp>& warps;
};

}  // namespace

Image apply_to_pixels(const Step& step, const Image& image, Random& random,
                      std::vector<Warp>& warps) {
  return std::visit(PixelStepper{image, random, warps}, step.operation);
}

}  // namespace feedbench

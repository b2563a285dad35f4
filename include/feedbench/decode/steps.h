#pragma once

#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "feedbench/pixels/interpolation.h"

/// The steps of a Transform. Each draws from the same distribution as torchvision's step of that
/// name, from the sample's seed.
namespace feedbench::steps {

/// A value is drawn evenly from it.
struct Range {
  double low = 0;
  double high = 0;

  bool operator==(const Range&) const = default;
};

// Geometry: one of these may come first, in place of the Transform's fit.

struct RandomResizedCrop {
  Range scale = {0.08, 1};  ///< Of the area.
  Range ratio = {3.0 / 4, 4.0 / 3};
  Interpolation interpolation = Interpolation::bilinear;

  bool operator==(const RandomResizedCrop&) const = default;
};

/// Resize, and then CenterCrop or RandomCrop to the output's size.
struct ResizeAndCrop {
  int width = 256;
  int height = 0;  ///< With 0, the image keeps its shape, and `width` is its shorter side.
  bool is_random = false;
  Interpolation interpolation = Interpolation::bilinear;

  bool operator==(const ResizeAndCrop&) const = default;
};

// On 8-bit pixels.

struct Flip {
  bool is_vertical = false;

  bool operator==(const Flip&) const = default;
};

struct RandAugment {
  int operations = 2;
  int magnitude = 9;
  int magnitude_bins = 31;
  Interpolation interpolation = Interpolation::nearest;
  std::array<std::uint8_t, 3> fill{};

  bool operator==(const RandAugment&) const = default;
};

/// TrivialAugmentWide.
struct TrivialAugment {
  int magnitude_bins = 31;
  Interpolation interpolation = Interpolation::nearest;
  std::array<std::uint8_t, 3> fill{};

  bool operator==(const TrivialAugment&) const = default;
};

/// The ranges of the factors, and of the hue's shift in turns.
struct ColorJitter {
  std::optional<Range> brightness;
  std::optional<Range> contrast;
  std::optional<Range> saturation;
  std::optional<Range> hue;

  bool operator==(const ColorJitter&) const = default;
};

/// It keeps three channels.
struct Grayscale {
  bool operator==(const Grayscale&) const = default;
};

struct Solarize {
  double threshold = 128;

  bool operator==(const Solarize&) const = default;
};

struct GaussianBlur {
  int kernel_width = 0;  ///< Odd. 0: a tenth of the output's side, as in SimCLR.
  int kernel_height = 0;
  Range sigma = {0.1, 2};

  bool operator==(const GaussianBlur&) const = default;
};

// On the tensor: these come last.

struct RandomErasing {
  Range scale = {0.02, 0.33};
  Range ratio = {0.3, 3.3};
  /// As the tensor holds it. Unset: normal noise, which needs float32.
  std::optional<std::array<float, 3>> value = std::array<float, 3>{};

  bool operator==(const RandomErasing&) const = default;
};

}  // namespace feedbench::steps

namespace feedbench {

struct Step {
  std::variant<steps::RandomResizedCrop, steps::ResizeAndCrop, steps::Flip, steps::RandAugment,
               steps::TrivialAugment, steps::ColorJitter, steps::Grayscale, steps::Solarize,
               steps::GaussianBlur, steps::RandomErasing>
      operation;
  double chance = 1;  ///< That an image gets it. Geometry always has 1.

  template <class Operation>
  const Operation* as() const {
    return std::get_if<Operation>(&operation);
  }
  bool is_geometry() const { return as<steps::RandomResizedCrop>() || as<steps::ResizeAndCrop>(); }
  /// Whether it may shear, shift or rotate, which boxes cannot follow.
  bool warps() const { return as<steps::RandAugment>() || as<steps::TrivialAugment>(); }

  bool operator==(const Step&) const = default;
};

/// Usual recipes, without their crop.
enum class Augmentation : std::uint8_t { randaugment, trivialaugment, jitter, simclr };
template <>
struct NamesOf<Augmentation> {
  static constexpr std::array kNames = {"randaugment", "trivialaugment", "jitter", "simclr"};
};

std::vector<Step> steps_of(Augmentation augmentation);
/// The name of the Augmentation that has those steps; empty if none has.
std::string augmentation_with(const std::vector<Step>& steps);

}  // namespace feedbench

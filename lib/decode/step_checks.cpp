#include "decode/step_checks.h"

#include <algorithm>

namespace feedbench {
namespace {

constexpr int kMostOperations = 64;
constexpr int kLargestKernel = 255;
constexpr double kLargestFactor = 1000;

class StepChecker {
 public:
  explicit StepChecker(const Transform& transform) : transform_(transform) {}

  void operator()(const steps::RandomResizedCrop& crop) const {
    require(is_within(crop.scale, 0, kLargestFactor) && is_ratio(crop.ratio),
            "RandomResizedCrop's scale and ratio must be rising ranges of positive numbers");
  }

  void operator()(const steps::ResizeAndCrop& resize) const {
    const int height = resize.height > 0 ? resize.height : resize.width;
    require(resize.height >= 0 && resize.width >= transform_.width && height >= transform_.height,
            "Resize must leave room for the crop that follows it");
  }

  void operator()(const steps::RandAugment& augment) const {
    require(augment.operations >= 0 && augment.operations <= kMostOperations &&
                augment.magnitude_bins > 1 && augment.magnitude >= 0 &&
                augment.magnitude < augment.magnitude_bins && maps(augment.interpolation),
            "RandAugment needs up to 64 operations, a magnitude below its 2 or more bins, and "
            "nearest, bilinear or bicubic");
  }

  void operator()(const steps::TrivialAugment& augment) const {
    require(augment.magnitude_bins > 1 && maps(augment.interpolation),
            "TrivialAugment needs 2 or more bins, and nearest, bilinear or bicubic");
  }

  void operator()(const steps::ColorJitter& jitter) const {
    for (const auto& factor : {jitter.brightness, jitter.contrast, jitter.saturation})
      require(is_within(factor.value_or(steps::Range()), 0, kLargestFactor),
              "ColorJitter's factors must be rising ranges from 0 to 1000");
    require(is_within(jitter.hue.value_or(steps::Range()), -0.5, 0.5),
            "ColorJitter's hue must be a rising range from -0.5 to 0.5");
  }

  void operator()(const steps::GaussianBlur& blur) const {
    const auto fits = [](int kernel, int side) {
      return kernel == 0 || (kernel % 2 == 1 && kernel / 2 < side && kernel <= kLargestKernel);
    };
    require(
        fits(blur.kernel_width, transform_.width) && fits(blur.kernel_height, transform_.height),
        "GaussianBlur's kernel must be odd, up to 255, and below twice the output's side");
    require(blur.sigma.low > 0 && is_within(blur.sigma, 0, kLargestFactor),
            "GaussianBlur's sigma must be a rising range of positive numbers");
  }

  void operator()(const steps::RandomErasing& erasing) const {
    require(is_within(erasing.scale, 0, 1) && is_ratio(erasing.ratio),
            "RandomErasing's scale must be a range from 0 to 1, and its ratio a positive one");
    const auto is_byte = [](float value) { return value >= 0 && value <= 255; };
    require(transform_.type == DataType::float32 ||
                (erasing.value && std::ranges::all_of(*erasing.value, is_byte)),
            "RandomErasing on uint8 needs values from 0 to 255");
  }

  void operator()(const auto& /*without_limits*/) const {}

  static void require(bool holds, const char* rule) {
    if (!holds) throw UsageError(rule);
  }

 private:
  static bool is_within(steps::Range range, double least, double most) {
    return least <= range.low && range.low <= range.high && range.high <= most;
  }
  static bool is_ratio(steps::Range range) {
    return is_within(range, 1 / kLargestFactor, kLargestFactor);
  }
  static bool maps(Interpolation filter) {
    return filter == Interpolation::nearest || filter == Interpolation::bilinear ||
           filter == Interpolation::bicubic;
  }

  const Transform& transform_;
};

}  // namespace

void check_steps(const Transform& transform) {
  bool has_erased = false;
  for (const Step& step : transform.steps) {
    StepChecker::require(step.chance >= 0 && step.chance <= 1,
                         "a step's chance must be from 0 to 1");
    StepChecker::require(
        !step.is_geometry() ||
            (&step == transform.geometry() && step.chance == 1 && transform.fit == Fit::stretch),
        "a step that resizes must be the first, must always apply, and takes the place of the fit");
    const bool erases = step.as<steps::RandomErasing>() != nullptr;
    StepChecker::require(erases || !has_erased, "RandomErasing must come after all other steps");
    has_erased = erases;
    std::visit(StepChecker(transform), step.operation);
  }
}

}  // namespace feedbench

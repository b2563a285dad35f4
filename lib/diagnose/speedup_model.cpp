#include "diagnose/speedup_model.h"

namespace feedbench {
namespace {

// The share of each kind of work that is left, as profiles of the recipes in bench/speedup show.
constexpr double kJpegLeft = 0.3;
constexpr double kPillowLeft = 0.12;
constexpr double kBlurLeft = 0.13;
constexpr double kToTensorLeft = 0.12;
// Of stacking, which samples that are written in place do not need at all.
constexpr double kCollateLeft = 0.6;
constexpr double kReadsAtOnce = 32;

// At this many stored pixels for each that is needed, even small crops are decoded at 1/2 or less.
constexpr double kLeastShrink = 6;
constexpr double kLeftAtReducedScale = 0.5;

}  // namespace

TrainingModel::Setup sped_up(TrainingModel::Setup setup, const Training& training,
                             const SpeedupCosts& costs) {
  const auto collate = std::ranges::find(training.steps, SampleStep::kCollate, &SampleStep::name);
  // A framework's own collate function may do anything.
  const bool stacks =
      training.workers > 0 && collate != training.steps.end() && training.traits.stacks_plainly;
  const double collate_ms = stacks ? collate->cpu_ms_per_image.value_or(0) : 0;
  const double taken_ms =
      costs.jpeg_ms + costs.pillow_ms + costs.blur_ms + costs.to_tensor_ms + collate_ms;
  const double left_ms = kJpegLeft * costs.jpeg_ms + kPillowLeft * costs.pillow_ms +
                         kBlurLeft * costs.blur_ms + kToTensorLeft * costs.to_tensor_ms +
                         (costs.to_tensor_ms > 0 ? 0 : kCollateLeft * collate_ms);
  setup.cpu_seconds = std::max(setup.cpu_seconds - taken_ms / 1e3, 0.0) + left_ms / 1e3;
  // Whether the files of another data set can be foreseen shows only in a trial.
  if (training.traits.is_in(Container::class_folders))
    setup.read_seconds /= std::clamp<double>(training.batch, 1, kReadsAtOnce);
  return setup;
}

std::optional<double> spared_at_reduced_scale(const Training& training, const SpeedupCosts& costs) {
  const std::optional<int> side = training.traits.needed_side;
  if (!side || costs.jpeg_ms <= 0 || training.stored_size().shorter_side < kLeastShrink * *side)
    return std::nullopt;
  return (1 - kLeftAtReducedScale) * (kJpegLeft * costs.jpeg_ms + kPillowLeft * costs.pillow_ms) /
         1e3;
}

}  // namespace feedbench

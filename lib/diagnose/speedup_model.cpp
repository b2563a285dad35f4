#include "diagnose/speedup_model.h"

namespace feedbench {
namespace {

// The share of each kind of work that is left, as profiles of the recipes in bench/speedup show.
constexpr double kJpegLeft = 0.5;
constexpr double kPillowLeft = 0.17;
constexpr double kBlurLeft = 0.06;
constexpr double kToTensorLeft = 0.2;
// Most of stacking is the fresh memory. Samples that are written in place need none of it.
constexpr double kCollateLeft = 0.3;
constexpr double kCollateLeftInPlace = 0.03;
constexpr double kReadsAtOnce = 32;

// At this many stored pixels for each that is needed, even small crops are decoded at 1/2 or less.
constexpr double kLeastShrink = 6;
constexpr double kLeftAtReducedScale = 0.35;

}  // namespace

TrainingModel::Setup sped_up(TrainingModel::Setup setup, const Training& training,
                             const SpeedupCosts& costs) {
  double spared_ms = (1 - kJpegLeft) * costs.jpeg_ms + (1 - kPillowLeft) * costs.pillow_ms +
                     (1 - kBlurLeft) * costs.blur_ms + (1 - kToTensorLeft) * costs.to_tensor_ms;
  const auto collate = std::ranges::find(training.steps, SampleStep::kCollate, &SampleStep::name);
  // A framework's own collate function may do anything.
  if (training.workers > 0 && collate != training.steps.end() && training.traits.stacks_plainly)
    spared_ms += (1 - (costs.to_tensor_ms > 0 ? kCollateLeftInPlace : kCollateLeft)) *
                 collate->cpu_ms_per_image.value_or(0);
  setup.cpu_seconds -= std::min(spared_ms / 1e3, (1 - kBlurLeft) * setup.cpu_seconds);
  // Whether the files of another data set can be foreseen shows only in a trial.
  if (training.traits.is_in(Container::class_folders))
    setup.read_seconds /= std::clamp<double>(training.batch, 1, kReadsAtOnce);
  return setup;
}

std::optional<double> spared_at_reduced_scale(const Training& training, const SpeedupCosts& costs) {
  const std::optional<int> side = training.traits.needed_side;
  if (!side || costs.jpeg_ms <= 0 || training.stored_size().shorter_side < kLeastShrink * *side)
    return std::nullopt;
  return (1 - kLeftAtReducedScale) * kJpegLeft * costs.jpeg_ms / 1e3;
}

}  // namespace feedbench

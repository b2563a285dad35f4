#pragma once

#include "diagnose/training_model.h"

/// What `feedbench speedup` would leave of a watched loader's time for each image.
namespace feedbench {

TrainingModel::Setup sped_up(TrainingModel::Setup setup, const Training& training,
                             const SpeedupCosts& costs);

/// The CPU seconds that --approximate would spare besides. Unset unless the images are far larger
/// than what is made of them.
std::optional<double> spared_at_reduced_scale(const Training& training, const SpeedupCosts& costs);

}  // namespace feedbench

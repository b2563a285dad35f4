#pragma once

#include "watch/hook_events.h"

namespace feedbench {

/// From when to when, on the monotonic clock.
using TimeSpan = std::pair<double, double>;

struct TrainingSummary {
  std::optional<Training> training;  ///< Unset if no loader gave batches past its start-up.
  std::optional<Training> validation;
  std::vector<TimeSpan> steady;  ///< When training ran: not its start-up, nor its pauses.
};

/// `started` is when the program did.
TrainingSummary summarise_training(const HookEvents& events, double started);

}  // namespace feedbench

#pragma once

#include <algorithm>

namespace feedbench {

/// Spaces samples so that they take a small share of a core. A costly one is paid off over
/// several pauses, since one long pause could hide all of a short training.
class SamplingPace {
 public:
  static constexpr double kCpuShare = 0.006;

  /// In seconds.
  double pause_after(double sample_cpu_seconds) {
    owed_seconds_ =
        std::min(owed_seconds_ + sample_cpu_seconds / kCpuShare, kInstalments * kLongestSeconds);
    const double pause = std::max(owed_seconds_ / kInstalments, kShortestSeconds);
    owed_seconds_ = std::max(owed_seconds_ - pause, 0.0);
    return pause;
  }

 private:
  static constexpr double kShortestSeconds = 0.2;
  static constexpr double kLongestSeconds = 30;
  static constexpr double kInstalments = 5;

  double owed_seconds_ = 0;
};

}  // namespace feedbench

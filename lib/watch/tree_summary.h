#pragma once

#include <span>

#include "watch/training_summary.h"
#include "watch/tree_sampler.h"

namespace feedbench {

/// From one sample to the next.
struct Interval {
  const TreeSample* before;
  const TreeSample* after;

  double seconds() const { return to_seconds(after->at - before->at); }
};

std::vector<Interval> all_intervals(std::span<const TreeSample> samples);

/// Those in which the program loaded: within `steady` if any interval lies there, and else
/// where its open files and its reads show it.
std::vector<Interval> loading_intervals(std::span<const TreeSample> samples,
                                        const std::vector<TimeSpan>& steady);

Watched summarise_tree(const std::vector<Interval>& intervals, const TreeSampler& sampler);

}  // namespace feedbench

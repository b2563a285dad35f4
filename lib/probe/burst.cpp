#include "feedbench/probe/probe.h"
#include "probe/traffic.h"

namespace feedbench {

std::optional<Burst> find_burst(const std::vector<RatePoint>& timeline) {
  // Fewer points on a side would be a throttle's first gulp, or a hiccup.
  constexpr std::size_t kFewest = 3;
  const std::size_t count = timeline.size();
  if (count < 2 * kFewest) return std::nullopt;

  // The split that two levels fit best.
  double total = 0;
  for (const RatePoint& point : timeline) total += point.rate;
  double before = 0;
  double best_fit = 0;
  std::size_t split = 0;
  for (std::size_t i = 1; i < count; ++i) {
    before += timeline[i - 1].rate;
    const double fit =
        ratio(before * before, i) + ratio((total - before) * (total - before), count - i);
    if (fit > best_fit) best_fit = fit, split = i;
  }
  if (split < kFewest || count - split < kFewest) return std::nullopt;

  const Burst burst{timeline[split - 1].seconds, median_rate(std::span(timeline).first(split)),
                    median_rate(std::span(timeline).subspan(split))};
  const double midway = (burst.iops_before + burst.iops_after) / 2;
  std::size_t strays = 0;
  for (std::size_t i = 0; i < count; ++i)
    strays += (timeline[i].rate > midway) != (i < split) ? 1 : 0;
  if (burst.iops_after * 1.5 > burst.iops_before || strays > count / 10) return std::nullopt;
  return burst;
}

}  // namespace feedbench

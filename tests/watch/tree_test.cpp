#include "support/catch.h"
#include "watch/tree_summary.h"

namespace feedbench::test {

TEST_CASE("a long watch keeps its old samples' weight and an even spacing", "[watch]") {
  std::vector<TreeSample> samples;
  TreeSample latest;
  for (int second = 0; second <= 20000; ++second) {
    latest.at += std::chrono::seconds(1);
    // Every other sample of the first half sees two threads waiting.
    latest.storage_wait_seconds += second <= 10000 && second % 2 == 1 ? 2 : 0;
    samples.push_back(latest);
    if (samples.size() > 64) thin_out(samples);
  }
  const std::vector<Interval> intervals = all_intervals(samples);
  CHECK(summarise_tree(intervals, TreeSampler(0)).waiting_for_io == Approx(0.5));
  for (const Interval& interval : intervals) CHECK(interval.seconds() < 20000.0 / 8);
}

TEST_CASE("an interval that reaches out of the steady state is left out", "[watch]") {
  std::vector<TreeSample> samples;
  for (const int second : {0, 10, 11, 12, 13, 14})
    samples.emplace_back().at += std::chrono::seconds(second);
  CHECK(loading_intervals(samples, {{4, 14}}).size() == 4);
  CHECK(loading_intervals(samples, {{4, 12}}).size() == 3);  // Or too few would be left.
}

}  // namespace feedbench::test

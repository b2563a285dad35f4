#include "support/catch.h"
#include "watch/py_spy.h"
#include "watch/sampling_pace.h"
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
  GpuSampler gpus(false);
  CHECK(summarise_tree(intervals, TreeSampler(0, gpus)).waiting_for_io == Approx(0.5));
  for (const Interval& interval : intervals) CHECK(interval.seconds() < 20000.0 / 8);
}

TEST_CASE("an interval that reaches out of the steady state is left out", "[watch]") {
  std::vector<TreeSample> samples;
  for (const int second : {0, 10, 11, 12, 13, 14})
    samples.emplace_back().at += std::chrono::seconds(second);
  CHECK(loading_intervals(samples, {{4, 14}}).size() == 4);
  CHECK(loading_intervals(samples, {{4, 12}}).size() == 3);  // Or too few would be left.
}

TEST_CASE("start-up never stands in for a steady state that has few samples", "[watch]") {
  std::vector<TreeSample> samples;
  for (const int second : {0, 1, 2, 3, 4, 5, 6, 10, 12})
    samples.emplace_back().at += std::chrono::seconds(second);
  GpuSampler gpus(false);
  const auto seconds_in = [&](double begin, double end) {
    return summarise_tree(loading_intervals(samples, {{begin, end}}), TreeSampler(0, gpus)).seconds;
  };
  CHECK(seconds_in(7, 13) == Approx(2));
  CHECK(seconds_in(7, 10.5) == Approx(4));
}

TEST_CASE("py-spy's stacks give the loop's waiting, and not that of a forked worker", "[watch]") {
  const std::string loop = "process 1:\"a;b\";thread (1): MainThread;<module> (train.py)";
  const std::string asking = ";__next__ (torch/utils/data/dataloader.py)";
  const std::string worker =
      "process 1:\"a;b\";process 2:\"a;b\";thread (2);<module> (train.py);__iter__ "
      "(dataloader.py);_worker_loop (worker.py);fetch (fetch.py)";
  const std::string stacks = loop + " 70\n" + loop + asking + ";poll (selectors.py) 30\n" + worker +
                             ";load (ImageFile.py) 75\n" + worker +
                             ";resize (Image.py) 25\nrubbish\n";
  const OutsideLoop seen = loop_in_stacks(stacks).value();
  CHECK(seen.waiting_share == 0.3);
  CHECK((seen.functions.size() == 2 && seen.functions[0].name == "load" &&
         seen.functions[0].share == 0.75));
  CHECK_FALSE(loop_in_stacks(loop + " 100\n"));
}

TEST_CASE("a costly sample is paid for in full, but not by one long pause", "[watch]") {
  SamplingPace pace;
  double seconds = 0;
  double cpu_seconds = 0;
  for (int sample = 0; sample < 1000; ++sample) {
    const double cost = sample % 100 == 10 ? 0.03 : 0.002;
    const double pause = pace.pause_after(cost);
    REQUIRE(pause < 1.5);
    seconds += pause, cpu_seconds += cost;
  }
  CHECK(cpu_seconds / seconds == Approx(SamplingPace::kCpuShare).epsilon(0.01));
}

}  // namespace feedbench::test

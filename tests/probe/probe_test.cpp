#include "feedbench/probe/probe.h"

#include "support/catch.h"
#include "support/fixtures.h"

namespace feedbench::test {

TEST_CASE("a burst is a drop that lasts", "[probe]") {
  const auto timeline = [](const std::function<double(int)>& rate) {
    std::vector<RatePoint> points;
    for (int i = 1; i <= 60; ++i) points.push_back({i / 4.0, rate(i)});
    return points;
  };
  const Burst burst = find_burst(timeline([](int i) {
                        return i <= 20 ? 3000 : i == 21 ? 900 : 300;
                      })).value();
  CHECK(burst.seconds == 5);
  CHECK(burst.iops_before == 3000);
  CHECK(burst.iops_after == 300);
  CHECK_FALSE(find_burst(timeline([](int i) { return i == 1 ? 2000 : 500; })));
  CHECK_FALSE(find_burst(timeline([](int i) { return i > 20 && i < 32 ? 100 : 500; })));
  CHECK_FALSE(find_burst(timeline([](int i) { return i < 30 ? 300 : 3000; })));
}

TEST_CASE("a tier must match both figures", "[probe]") {
  CHECK(matching_tiers(497, 59e6) ==
        std::vector<std::string>{"Azure Standard HDD S4 to S50", "Azure Standard SSD E1 to E50"});
  CHECK(matching_tiers(497, 80e6).empty());
}

TEST_CASE("a job of the caller's runs after the default ones, and never writes to the data",
          "[probe]") {
  const Folder folder;
  const std::string engine = GENERATE("auto", "asio");
  ProbeOptions options{.seconds = 0.05,
                       .engine = engine,
                       .more_jobs = {{Direction::write, 8192, Pattern::sequential, 3, 0.01}}};
  const Probe probe =
      Prober({find_mount(folder.path()), folder.path(), 8 << 20}, options).measure();
  REQUIRE(probe.jobs.size() == 3);
  const ProbeStep& job = probe.jobs.back();
  CHECK((job.direction == "write" && job.pattern == "sequential" && job.block_bytes == 8192 &&
         job.depth == 3 && job.iops > 0));
  CHECK(!probe.write_iops);
  const ProbeSite data{
      find_mount(folder.path()), "", 0, {folder.write("a.jpg", std::string(8192, 'a'))}};
  CHECK_THROWS_WITH(Prober(data, options), says("needs a scratch folder"));
  options.more_jobs = {{.block_bytes = 100}};
  CHECK_THROWS_WITH(Prober(data, options), says("whole 4 KiB"));
}

}  // namespace feedbench::test

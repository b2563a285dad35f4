#include "feedbench/suite/suite.h"

#include <filesystem>
#include <thread>

#include "feedbench/suite/measurement.h"
#include "support/catch.h"
#include "support/fixtures.h"

namespace feedbench::test {

TEST_CASE("the suite runs twice in a process, with a reader of the user's, and leaves nothing",
          "[suite]") {
  const Folder data;
  const Folder work;
  for (int i = 0; i < 10; ++i) data.write(std::to_string(i) + ".jpg", jpeg(i));
  RunOptions options{.data = {data.path()},
                     .work_dir = work.path(),
                     .readers = {"raw", "tar", "memory-decoded"},
                     .own_readers = {{"mine", open_dataset({data.path()}).reader}},
                     .batches = {4},
                     .samples = 10,
                     .repetitions = 2,
                     .probe = false};
  options.benchmark_flags = {"--benchmark_filter=tar"};
  CHECK(run_suite(options).passes.size() == 2);
  options.benchmark_flags.clear();
  const Result result = run_suite(options);
  std::vector<std::string> readers;
  for (const Case& row : cases_of(result)) readers.push_back(row.typical().reader);
  CHECK(readers == std::vector<std::string>{"mine", "raw", "tar", "memory-decoded"});
  for (const Pass& pass : result.passes) CHECK((pass.images == 10 && pass.is_short()));
  CHECK(std::filesystem::is_empty(work.path()));
}

TEST_CASE("a reader that sleeps in its own I/O is not called CPU-bound", "[suite]") {
  class Sleepy final : public Reader {
   public:
    std::span<const Unit> units() const override { return units_; }
    std::string path(std::size_t /*unit*/) const override { return "sleepy"; }
    Bytes supply(std::size_t /*unit*/, Buffer& /*buffer*/) const override {
      std::this_thread::sleep_for(std::chrono::milliseconds(100));
      return as_bytes(image_);
    }

   private:
    std::vector<Unit> units_ = std::vector<Unit>(16, {Unit::Kind::supplied});
    std::string image_ = jpeg(1);
  };
  const Result result = run_suite({.readers = {},
                                   .own_readers = {{"mine", std::make_shared<Sleepy>()}},
                                   .batches = {4},
                                   .loader = {.decoder = "none"},
                                   .samples = 16,
                                   .repetitions = 1,
                                   .probe = false});
  CHECK(result.verdict.rule == "reader-sleeps");
}

TEST_CASE("a loader that is not ours gets our statistics", "[suite]") {
  TestClock clock;
  Measurement measurement({.name = "theirs", .clock = &clock});
  WaitProbe& probe = measurement.begin_pass();
  for (int i = 0; i < 3; ++i) {
    probe.count(probe.time([&] {
      clock.spend(std::chrono::milliseconds(10));
      return std::size_t{8};
    }));
  }
  measurement.end_pass();
  const Pass pass = measurement.result().passes.at(0);
  CHECK(pass.name() == "load/theirs/batch:8/mount:unknown");
  CHECK(pass.images == 24);
  CHECK((pass.images_per_s() == Approx(800) && pass.first_batch_ms == Approx(10)));
  CHECK(pass.cache == "unproven");
}

}  // namespace feedbench::test

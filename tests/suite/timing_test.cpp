// Budgets, steps and cameras, on a clock that only the decoder and the waits move.

#include "feedbench/readers/memory_reader.h"
#include "feedbench/readers/video.h"
#include "feedbench/suite/suite.h"
#include "support/catch.h"
#include "support/fixtures.h"
#include "support/video.h"

namespace feedbench::test {
namespace {

using namespace std::chrono_literals;

RunOptions timed_by(TestClock& clock, Duration per_image) {
  struct Costly final : Decoder {
    Costly(TestClock& given, Duration cost) : clock(given), each(cost) {}
    Decoded decode(const Record& /*record*/, std::uint64_t /*seed*/,
                   std::span<std::uint8_t> /*slot*/) override {
      clock.spend(each);
      return {};
    }
    TestClock& clock;
    Duration each;
  };
  RunOptions options{.readers = {},
                     .batches = {4},
                     .loader = small_options(),
                     .cold = false,
                     .repetitions = 1,
                     .probe = false};
  options.loader.threads = 1;
  options.loader.clock = &clock;
  options.loader.make_decoder = [&clock, per_image](const Transform&, const Limits&) {
    return std::make_unique<Costly>(clock, per_image);
  };
  return options;
}

NamedReader in_memory(int samples) {
  const std::string image = jpeg(1);
  auto reader = std::make_shared<MemoryReader>();
  for (int i = 0; i < samples; ++i) reader->add("image", {.image = as_bytes(image)});
  return {"mine", reader};
}

}  // namespace

TEST_CASE("passes share the budget, and give the rate exactly", "[suite]") {
  TestClock clock;
  RunOptions options = timed_by(clock, 500ms);
  options.own_readers = {in_memory(400)};
  options.repetitions = 20;
  options.seconds = 200;
  const Instant start = clock.now();
  const Result result = run_suite(options);
  // With time to spare, they would take 18 s each.
  CHECK((clock.seconds_since(start) > 180 && clock.seconds_since(start) <= 200));
  REQUIRE(result.passes.size() == 20);
  for (const Pass& pass : result.passes) CHECK(pass.images_per_s() == Approx(2));
}

TEST_CASE("the time limit holds, whatever is asked for", "[suite]") {
  TestClock clock;
  RunOptions options = timed_by(clock, 500ms);
  options.own_readers = {in_memory(400)};
  options.batches = {2, 4};
  options.repetitions = 50;
  options.seconds = 60;
  options.samples = GENERATE(0, 20, 400);
  options.loader.prefetch = 1;
  const Instant start = clock.now();
  const Result result = run_suite(options);
  CHECK(clock.seconds_since(start) <= 60);
  CHECK((!result.passes.empty() && result.passes.size() < 100));
  CHECK(result.notes.back().ends_with("passes are left out, to keep the time limit."));
}

TEST_CASE("a loader that takes no time keeps the accelerator busy all the time", "[suite]") {
  TestClock clock;
  RunOptions options = timed_by(clock, 0s);
  options.own_readers = {in_memory(40)};
  options.samples = 40;
  options.accelerator.step_ms = 60'000;
  const Result result = run_suite(options);
  const Pass& pass = result.passes.at(0);
  CHECK((pass.seconds == 600 && pass.accelerator_utilization == 1 && pass.stall_seconds == 0));
  CHECK(result.verdict.rule == "consumer-fed");
}

TEST_CASE("a thread holds the cameras whose frames fit their period, less a fifth", "[suite]") {
  if (skips_video()) return;
  const Folder folder;
  const auto writer = make_video_writer(folder.path("a.mp4"), {16, 16, 25, 10});
  for (int frame = 0; frame < 20; ++frame) writer->add(as_bytes(std::string(16 * 16 * 3 / 2, 'x')));
  writer->finish(false);
  TestClock clock;
  // 10 frames of 9.9 ms fit into 100 ms, and 11 do not.
  RunOptions options = timed_by(clock, 9900us);
  options.data = {folder.path("a.mp4")};
  options.readers = {"video"};
  options.samples = 20;
  options.fps = 10;
  options.streams = GENERATE(4, 12);
  const LiveStreams live = run_suite(options).live.value();
  CHECK(live.keeps_up() == (options.streams == 4));
  CHECK(live.times.value().decode_ms == Approx(9.9));
  CHECK((live.streams_held == 8 && live.limit == "cpu"));
}

}  // namespace feedbench::test

#include <atomic>
#include <thread>

#include "feedbench/core/random.h"
#include "feedbench/core/stall.h"
#include "feedbench/host/mount.h"
#include "feedbench/readers/memory_reader.h"
#include "support/catch.h"
#include "support/fixtures.h"

namespace feedbench::test {
namespace {

// An "x" is a bad sample. Labels are places.
std::shared_ptr<const Reader> samples_like(std::string_view pattern) {
  auto reader = std::make_shared<MemoryReader>();
  for (const char kind : pattern) {
    const std::string image = kind == 'x' ? "<html>" : jpeg(1);
    reader->add(std::to_string(reader->size()),
                {as_bytes(image), static_cast<std::int64_t>(reader->size())});
  }
  return reader;
}

// One record per line. It never asks whether the bytes ended early.
class LineReader final : public Reader {
 public:
  LineReader(std::string path, std::uint64_t size)
      : path_(std::move(path)), unit_{Unit::Kind::stream, 0, 0, 0, size} {}

  std::span<const Unit> units() const override { return {&unit_, 1}; }
  std::string path(std::size_t /*unit*/) const override { return path_; }

  std::unique_ptr<RecordStream> open_stream(std::size_t /*unit*/,
                                            ChunkSource& source) const override {
    struct Lines final : RecordStream {
      explicit Lines(ChunkSource& chunks) : source(chunks) {}
      bool read(std::vector<Record>& records) override {
        std::string line;
        for (Bytes chunk = source.next(); !chunk.empty(); chunk = source.next()) {
          for (const char c : as_text(chunk)) {
            line += c;
            if (c != '\n') continue;
            if (line == "bad\n") records.push_back(Record::bad({}, "a bad line"));
            if (line != "bad\n") records.emplace_back().copy_image(as_bytes(line));
            line.clear();
          }
        }
        if (!line.empty()) records.push_back(Record::bad({}, "cut short"));
        return false;
      }
      ChunkSource& source;
    };
    return std::make_unique<Lines>(source);
  }

 private:
  std::string path_;
  Unit unit_;
};

}  // namespace

TEST_CASE("a read is named once it has taken 5 s, and only once", "[loader]") {
  struct Stuck final : Engine {
    explicit Stuck(std::atomic<bool>& flag) : has_begun(flag) {}
    void submit(Read& /*read*/) override { has_begun = true, has_begun.notify_all(); }
    void wait(std::vector<Read*>& /*finished*/, Duration /*timeout*/) override {
      std::this_thread::yield();
    }
    std::atomic<bool>& has_begun;
  };
  const Folder folder;
  const std::string path = folder.write("a.jpg", jpeg(1));
  TestClock clock;
  std::atomic<bool> has_begun = false;
  std::vector<std::string> named;
  LoaderOptions options = small_options();
  options.clock = &clock;
  options.make_engine = [&](auto...) { return std::make_unique<Stuck>(has_begun); };
  options.on_stall = [&](const std::string& stalled) { named.push_back(stalled); };
  Loader loader(open_dataset({path}).reader, options);
  loader.start();
  has_begun.wait(false);
  for (const auto& [passing, count] :
       {std::pair(kStallTime, 0U), {Duration(1), 1U}, {kStallTime, 1U}}) {
    clock.spend(passing);
    CHECK_FALSE(loader.wait({}));
    CHECK(named == std::vector(count, path));
  }
}

TEST_CASE("depth 0 is the one that suits the mount", "[loader]") {
  const Folder folder;
  const std::string path = folder.write("a.jpg", jpeg(1));
  CHECK(Loader(open_dataset({path}).reader, {.depth = 0}).options().depth ==
        find_mount(path).default_depth());
}

TEST_CASE("ranks with equal shares get equal batch counts, whatever is skipped", "[loader]") {
  Random random(GENERATE(range(0, 25)));
  std::string pattern(24 + random.below(20), '.');
  for (std::size_t i = 0; i < pattern.size(); i += 2) pattern[i] = random.below(3) == 0 ? '.' : 'x';
  const auto reader = samples_like(pattern);
  LoaderOptions options = small_options();
  options.batch_size = 1 + random.below(4);
  options.drop_last = random.below(2) == 0;
  Loader loader(reader, options);
  for (int rank = 0; rank < 3; ++rank) {
    CAPTURE(pattern, rank, options.batch_size, options.drop_last);
    Plan plan =
        loader.plan({.shuffle = false, .rank = rank, .world_size = 3, .equal_shares = true});
    const Epoch whole = load(reader, options, plan);
    REQUIRE(whole.batch_sizes.size() == loader.batches_per_epoch(3));
    CHECK(whole.stats.images == whole.labels.size());
    CHECK(whole.stats.skipped == whole.problems.size());

    auto rest = whole.labels.begin();
    for (std::size_t done = 1; done <= whole.positions.size(); ++done) {
      rest += static_cast<std::ptrdiff_t>(whole.batch_sizes[done - 1]);
      plan.resume_at = whole.positions[done - 1];
      plan.resume_after_batches = done;
      REQUIRE(load(reader, options, plan).labels == std::vector(rest, whole.labels.end()));
    }
  }
}

TEST_CASE("a rank without a good batch fails, and does not go round for ever", "[loader]") {
  Loader loader(samples_like("xxxx...."), small_options());
  loader.start(PlanOptions{.shuffle = false, .world_size = 2, .equal_shares = true});
  CHECK_THROWS_WITH(loader.next(), says("too few good samples"));
  CHECK_FALSE(loader.next());
}

TEST_CASE("waiting ends at its timeout, and loses no batch", "[loader]") {
  struct Gated final : Decoder {
    explicit Gated(const std::atomic<bool>& gate) : open(gate) {}
    Decoded decode(const Record& /*record*/, std::uint64_t /*seed*/,
                   std::span<std::uint8_t> /*slot*/) override {
      while (!open) std::this_thread::yield();
      return {};
    }
    const std::atomic<bool>& open;
  };
  std::atomic<bool> open = false;
  LoaderOptions options = small_options();
  options.make_decoder = [&](const Transform&, const Limits&) {
    return std::make_unique<Gated>(open);
  };
  Loader loader(samples_like("..."), options);
  loader.start();
  CHECK_FALSE(loader.wait(Duration::zero()));
  CHECK_FALSE(loader.wait(from_seconds(0.02)));
  open = true;
  CHECK((loader.wait(Duration::max()) && loader.wait(Duration::zero())));
  CHECK(loader.next().value().size() == 3);
  CHECK(loader.stats()[Stage::wait_batch].total_seconds() >= 0.02);
  CHECK((loader.wait(Duration::max()) && !loader.next()));
}

TEST_CASE("the head of a stream keeps its real damage, and gains none from its end", "[loader]") {
  const Folder folder;
  const LoaderOptions options{.decoder = "none", .skip_bad_samples = true};
  SECTION("a parser that asks why the bytes ended") {
    // Images without labels are held back, so the label is reported only after the end.
    const std::string tar =
        tar_of({{"0.jpg", jpeg(0)}, {"1.cls", "one"}, {"2.jpg", std::string(9000, 'x')}});
    const auto reader = open_dataset({folder.write("a.tar", tar)}, kAsStreams).reader;
    const Epoch epoch = load(reader, options, {.units = {0}, .stream_bytes = tar.size() - 6000});
    REQUIRE(epoch.problems.size() == 1);
    CHECK_THAT(epoch.problems[0].reason, says("not a whole number"));
  }
  SECTION("one that does not") {
    const auto reader = std::make_shared<LineReader>(folder.write("lines", "good\nbad\ngood"), 13);
    const auto reasons = [&](std::uint64_t bytes) {
      std::string all;
      for (const Problem& problem :
           load(reader, options, {.units = {0}, .stream_bytes = bytes}).problems)
        all += problem.reason + ".";
      return all;
    };
    CHECK(reasons(9) == "a bad line.");
    CHECK(reasons(11) == "a bad line.");
    CHECK(reasons(kUnlimited) == "a bad line.cut short.");
  }
}

}  // namespace feedbench::test

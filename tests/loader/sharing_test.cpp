#include "loader/sharing.h"

#include <atomic>
#include <set>
#include <thread>

#include "feedbench/core/mutex.h"
#include "support/catch.h"
#include "support/fixtures.h"

namespace feedbench::test {
namespace {

using namespace std::chrono_literals;

// Streams of 40 records that are slow to parse. Stream `failing` throws in its middle.
class SlowStreams final : public Reader {
 public:
  explicit SlowStreams(const Folder& folder, std::optional<std::uint32_t> failing = {})
      : path_(folder.write("stream", std::string(3 << 20, 'a'))), failing_(failing) {
    for (std::uint32_t i = 0; i < 6; ++i) units_.push_back({Unit::Kind::stream, i, 0, 0, 3 << 20});
  }

  std::span<const Unit> units() const override { return units_; }
  std::string path(std::size_t /*unit*/) const override { return path_; }
  void unpack(std::size_t /*unit*/, Bytes /*bytes*/,
              std::vector<Record>& /*records*/) const override {}
  std::unique_ptr<RecordStream> open_stream(std::size_t unit, ChunkSource& source) const override {
    return std::make_unique<Parser>(*this, static_cast<std::uint32_t>(unit), source);
  }

  mutable std::atomic<int> open = 0;
  mutable std::atomic<int> most_open = 0;
  mutable std::atomic<int> parsed = 0;
  // Parsing then crawls until two are open, so that the reads get ahead of it on any machine.
  bool waits_for_company = false;

 private:
  class Parser final : public RecordStream {
   public:
    Parser(const SlowStreams& reader, std::uint32_t unit, ChunkSource& source)
        : reader_(reader), unit_(unit), source_(source) {
      const int now = ++reader.open;
      for (int most = 0; most < now && !reader.most_open.compare_exchange_weak(most, now);) {
      }
    }
    ~Parser() override { --reader_.open; }

    bool read(std::vector<Record>& records) override {
      if (done_ % 10 == 0) source_.next();
      if (unit_ == reader_.failing_ && done_ == 20) throw std::runtime_error("broken");
      std::this_thread::sleep_for(reader_.waits_for_company && reader_.most_open < 2 ? 50ms : 1ms);
      Record& record = records.emplace_back();
      record.copy_image(as_bytes(std::string(10'000, 'b')));
      record.offset = done_;
      record.label = 40 * unit_ + done_;
      ++reader_.parsed;
      return ++done_ < 40;
    }

   private:
    const SlowStreams& reader_;
    std::uint32_t unit_;
    ChunkSource& source_;
    int done_ = 0;
  };

  std::string path_;
  std::optional<std::uint32_t> failing_;
  std::vector<Unit> units_;
};

LoaderOptions undecoded(int threads) {
  LoaderOptions options = small_options();
  options.decoder = "none";
  options.threads = threads;
  return options;
}

}  // namespace

TEST_CASE("streams are parsed side by side, and keep their order", "[loader]") {
  const Folder folder;
  const auto reader = std::make_shared<SlowStreams>(folder);
  const Plan plan = make_plan(reader->units(), {.seed = 3});
  LoaderOptions options = undecoded(1);
  options.shuffle_buffer = GENERATE(0, 30);
  const Epoch alone = load(reader, options, plan);
  REQUIRE(alone.labels.size() == 240);
  CHECK(reader->most_open == 1);
  options.threads = 3;
  reader->waits_for_company = true;
  for (const std::string& engine : engines()) {
    CAPTURE(engine);
    options.engine = engine;
    CHECK(load(reader, options, plan).labels == alone.labels);
    CHECK(reader->most_open > 1);
    CHECK(reader->most_open.exchange(0) <= 4);
  }
}

TEST_CASE("what is parsed ahead is bounded by the read-ahead", "[loader]") {
  const Folder folder;
  const auto reader = std::make_shared<SlowStreams>(folder);
  LoaderOptions options = undecoded(3);
  options.read_ahead_bytes = 10'000;  // A record for each thread.
  Loader loader(reader, options);
  loader.start(PlanOptions{.shuffle_bytes = 0});
  for (int taken = 0; const auto batch = loader.next();) {
    taken += static_cast<int>(batch->size());
    // In pending batches, in the record queue, held ahead, and being parsed.
    REQUIRE(reader->parsed - taken <= 4 * static_cast<int>(loader.options().prefetch) + 7 + 6 + 3);
  }
  CHECK(reader->parsed == 240);
}

TEST_CASE("a stream that fails ahead of its turn ends the epoch only when that comes", "[loader]") {
  const Folder folder;
  Plan plan{.units = {0, 1, 2}, .records = 50};
  CHECK(load(std::make_shared<SlowStreams>(folder, 1), undecoded(3), plan).labels.size() == 50);
  plan.records = kUnlimited;
  CHECK_THROWS_WITH(load(std::make_shared<SlowStreams>(folder, 1), undecoded(3), plan), "broken");
}

TEST_CASE("fetching spreads over threads within the depth, and the batches stay the same",
          "[loader]") {
  struct Files final : Store {
    EntryStatus status(const std::string& path) const override {
      return local->status(path.substr(9));
    }
    FolderId list(const std::string& folder, const EachEntry& each) const override {
      return local->list(folder.substr(9), each);
    }
    void read(Read& read) const override {
      Read own = read;
      own.path = read.path.substr(9);
      read_blocking(own);
    }
    std::unique_ptr<Engine> make_engine(const EngineChoice& choice) const override {
      const MutexLock lock(mutex);
      depths.push_back(choice.depth);
      return Store::make_engine(choice);
    }

    std::shared_ptr<const Store> local = store_of("/");
    mutable Mutex mutex;
    mutable std::vector<int> depths;
  };
  const auto store = std::make_shared<Files>();
  register_store("spread", store);
  const Folder folder;
  for (int i = 0; i < 300; ++i)
    folder.write(std::to_string(1000 + i) + ".jpg", i % 11 == 3 ? "<html>" : jpeg(i));
  const Epoch expected = load(folder.path());
  LoaderOptions options = small_options();
  options.threads = 40;
  options.depth = 14;
  for (const std::string& path : {folder.path(), "spread://" + folder.path()}) {
    const Epoch epoch = load(path, options);
    CHECK(epoch.tensors == expected.tensors);
    CHECK(epoch.positions == expected.positions);
    CHECK(epoch.stats.bytes_read == expected.stats.bytes_read);
    CHECK(epoch.stats[Stage::decode].count == 300);
    CHECK(epoch.stats.busiest_fetcher > Duration::zero());
  }
  CHECK(std::multiset(store->depths.begin(), store->depths.end()) == std::multiset{4, 5, 5});
}

TEST_CASE("a turn fits its time, and one slow turn does not shrink it", "[loader]") {
  JobsPerTurn turn(100us, 8);
  CHECK(turn.size() == 1);
  turn.note(1, 20us);
  CHECK(turn.size() == 5);
  turn.note(5, 9ms);
  CHECK(turn.size() == 5);
  turn.note(5, 9ms);
  CHECK(turn.size() == 1);
  turn.note(1, 0us);
  CHECK(turn.size() == 8);
}

}  // namespace feedbench::test

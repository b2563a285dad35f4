#include <filesystem>
#include <set>
#include <thread>

#include "feedbench/core/random.h"
#include "support/catch.h"
#include "support/fixtures.h"

namespace feedbench::test {
namespace {

// 60 images, of which every seventh is bad.
std::shared_ptr<const Reader> patchy_set(const Folder& folder) {
  for (int i = 0; i < 60; ++i)
    folder.write(std::to_string(100 + i) + ".jpg", i % 7 == 3 ? "<html>" : jpeg(i, 40, 30));
  return open_dataset({folder.path()}).reader;
}

// Finishes reads in a random order, and lets `tamper` change each outcome.
class ScriptedEngine final : public Engine {
 public:
  explicit ScriptedEngine(std::function<void(Read&)> tamper) : tamper_(std::move(tamper)) {}

  void submit(Read& read) override { pending_.push_back(&read); }

  void wait(std::vector<Read*>& finished, Duration /*timeout*/) override {
    if (pending_.empty() || random_.below(3) == 0) return;
    random_.shuffle(pending_);
    read_blocking(*pending_.back());
    tamper_(*pending_.back());
    finished.push_back(pending_.back());
    pending_.pop_back();
  }

 private:
  std::function<void(Read&)> tamper_;
  std::vector<Read*> pending_;
  Random random_{1};
};

LoaderOptions scripted(const std::function<void(Read&)>& tamper) {
  LoaderOptions options = small_options();
  options.make_engine = [tamper](int /*depth*/) {
    return std::make_unique<ScriptedEngine>(tamper);
  };
  return options;
}

}  // namespace

TEST_CASE("batches are the same bytes whatever the engine, depth and threads", "[loader]") {
  const Folder folder;
  const auto reader = patchy_set(folder);
  LoaderOptions options = small_options();
  options.transform.fit = Fit::random_crop;
  options.shuffle_buffer = GENERATE(0, 9);
  const Plan plan = make_plan(reader->units(), {.seed = 7});
  const Epoch expected = load(reader, options, plan);
  std::vector<std::size_t> sizes(12, 4);
  sizes.push_back(3);
  CHECK(expected.batch_sizes == sizes);
  CHECK(expected.stats.skipped == 9);
  for (const std::string& engine : engines()) {
    for (const int threads : {1, 7}) {
      options.engine = engine;
      options.threads = threads;
      options.depth = threads == 1 ? 50 : 1;
      const Epoch epoch = load(reader, options, plan);
      CHECK((epoch.tensors == expected.tensors));
      CHECK(epoch.problems == expected.problems);
    }
  }
  options.make_engine = scripted([](Read&) {}).make_engine;
  options.depth = 16;
  CHECK((load(reader, options, plan).tensors == expected.tensors));
  CHECK(load(reader, options, make_plan(reader->units(), {.seed = 7, .epoch = 1})).keys !=
        expected.keys);
}

TEST_CASE("a skipped sample's place goes to the next in plan order", "[loader]") {
  const Folder patchy;
  const Folder clean;
  patchy_set(patchy);
  for (int i = 0; i < 60; ++i) {
    if (i % 7 != 3) clean.write(std::to_string(100 + i) + ".jpg", jpeg(i, 40, 30));
  }
  LoaderOptions options = small_options();
  options.batch_size = GENERATE(1, 5, 64);
  options.drop_last = GENERATE(false, true);
  const Epoch epoch = load(patchy.path(), options);
  CHECK(epoch.keys.size() == (options.drop_last ? 51 - 51 % options.batch_size : 51));
  CHECK(epoch.keys == load(clean.path(), options).keys);
  CHECK((epoch.tensors == load(clean.path(), options).tensors));
}

TEST_CASE("a bad sample is an error unless skipping was asked for", "[loader]") {
  const Folder folder;
  LoaderOptions options = small_options();
  options.skip_bad_samples = false;
  Loader loader(patchy_set(folder), options);
  loader.start(PlanOptions{.shuffle = false});
  CHECK_THROWS_WITH(loader.next(), says("103.jpg: it is an HTML"));
  CHECK_FALSE(loader.next());
}

TEST_CASE("an epoch resumes after any batch", "[loader]") {
  const Folder folder;
  const auto reader =
      GENERATE(false, true)
          ? patchy_set(folder)
          : open_dataset({folder.write("a.tfrecord", tfrecord_of(30))}, kAsStreams).reader;
  LoaderOptions options = small_options();
  options.shuffle_buffer = GENERATE(0, 6);
  options.transform.fit = Fit::random_crop;
  Plan plan =
      make_plan(count_records(*reader, *store_of("")), {.seed = 1, .rank = 1, .world_size = 2});
  const Epoch whole = load(reader, options, plan);
  for (std::size_t batch = 0; batch < whole.positions.size(); ++batch) {
    plan.resume_at = whole.positions[batch];
    const std::size_t done =
        std::min(whole.tensors.size(), (batch + 1) * 4 * options.transform.image_bytes());
    REQUIRE((load(reader, options, plan).tensors == whole.tensors.substr(done)));
  }
}

TEST_CASE("a shuffle buffer mixes a stream and loses nothing", "[loader]") {
  const Folder folder;
  LoaderOptions options = small_options();
  options.shuffle_buffer = 16;
  const Epoch epoch = load(folder.write("a.tfrecord", tfrecord_of(50)), options);
  CHECK_FALSE(std::is_sorted(epoch.labels.begin(), epoch.labels.end()));
  CHECK(epoch.labels.size() == 50);
  CHECK(std::set(epoch.labels.begin(), epoch.labels.end()).size() == 50);
}

TEST_CASE("failed and short reads of a shard are named once, and counted", "[loader]") {
  const Folder folder;
  const auto writer = format_of(DatasetFormat::tfrecord).make_writer(folder.path("shard"));
  for (int i = 0; i < 30; ++i) writer->add("k", as_bytes(jpeg(i) + std::string(100000, 'x')), i);
  writer->finish(false);
  const bool indexed = GENERATE(false, true);
  if (!indexed) std::filesystem::remove(folder.path("shard.idx"));
  const bool fails = GENERATE(false, true);
  const Epoch epoch = load(folder.path(), scripted([&](Read& read) {
                             if (read.offset < 1'000'000 || read.offset > 1'100'000) return;
                             read.buffer->resize(fails ? 0 : 1000);
                             read.error = fails ? EIO : 0;
                           }));
  CHECK(epoch.stats.images == (indexed ? 20 : 10));
  CHECK(epoch.stats.skipped == (indexed ? 10 : 1));
  if (fails || !indexed) CHECK(epoch.problems.size() == 1);
  CHECK_THAT(epoch.problems.at(0).reason, says(fails     ? "Input/output error"
                                               : indexed ? "ends before"
                                                         : "shrunk"));
}

TEST_CASE("a file deleted or shortened after listing is skipped", "[loader]") {
  const Folder folder;
  const auto reader = patchy_set(folder);
  std::filesystem::remove(folder.path("100.jpg"));
  std::filesystem::resize_file(folder.path("101.jpg"), 700);
  CHECK(load(reader, small_options(), make_plan(reader->units())).stats.skipped == 11);
}

TEST_CASE("sampling the head of a stream is no damage", "[loader]") {
  const Folder folder;
  const std::string shard = tfrecord_of(40);
  const auto reader =
      open_dataset(
          {folder.write("a.tfrecord", GENERATE(false, true) ? deflate_as(shard, true) : shard)},
          kAsStreams)
          .reader;
  Plan plan = make_plan(reader->units());
  plan.stream_bytes = reader->units()[0].size / 2;
  const Epoch epoch = load(reader, small_options(), plan);
  CHECK((epoch.stats.images > 5 && epoch.stats.images < 30));
  CHECK(epoch.problems.empty());
}

TEST_CASE("all threads decode one stream", "[loader]") {
  // Each decode waits until all eight are under way.
  struct Meeting final : Decoder {
    explicit Meeting(std::atomic<int>& count) : arrived(count) {}
    Decoded decode(const Record& /*record*/, std::uint64_t /*seed*/,
                   std::span<std::uint8_t> /*slot*/) override {
      ++arrived;
      for (const Instant start = Clock::now(); arrived < 8; std::this_thread::yield()) {
        if (seconds_since(start) > 20) throw std::logic_error("a thread never got work");
      }
      return {};
    }
    std::atomic<int>& arrived;
  };
  const Folder folder;
  std::atomic<int> arrived = 0;
  LoaderOptions options = small_options();
  options.threads = 8;
  options.make_decoder = [&](const Transform&, const Limits&) {
    return std::make_unique<Meeting>(arrived);
  };
  CHECK(load(folder.write("a.tfrecord", tfrecord_of(64)), options).stats.images == 64);
}

TEST_CASE("reading ahead is bounded, and a held batch is never overwritten", "[loader]") {
  const Folder folder;
  for (int i = 0; i < 300; ++i) folder.write(std::to_string(i) + ".jpg", jpeg(i));
  LoaderOptions options = small_options();
  options.depth = 4;
  auto loader = std::make_unique<Loader>(open_dataset({folder.path()}).reader, options);
  loader->start();
  const Batch held = loader->next().value();
  const std::string copy(as_text(held.bytes()));
  std::this_thread::sleep_for(std::chrono::milliseconds(100));
  CHECK(loader->stats()[Stage::open].count < 50);
  while (loader->next()) {
  }
  loader.reset();
  CHECK((as_text(held.bytes()) == copy));
}

TEST_CASE("a loader can be restarted or destroyed in mid-epoch", "[loader]") {
  const Folder folder;
  const auto reader =
      GENERATE(false, true)
          ? patchy_set(folder)
          : open_dataset({folder.write("a.tfrecord", deflate_as(tfrecord_of(200), true))}).reader;
  LoaderOptions options = small_options();
  options.engine = GENERATE(from_range(engines()));
  options.threads = 4;
  for (int batches = 0; batches < 10; ++batches) {
    Loader loader(reader, options);
    loader.start();
    loader.start();
    for (int i = 0; i < batches; ++i) REQUIRE(loader.next());
  }
}

TEST_CASE("an exception on another thread reaches the consumer", "[loader]") {
  const Folder folder;
  CHECK_THROWS_WITH(
      load(patchy_set(folder), scripted([](Read&) { throw std::logic_error("broken"); }),
           {.units = {0, 1}}),
      "broken");
}

TEST_CASE("paced units are not delivered before they are due", "[loader]") {
  const Folder folder;
  LoaderOptions options = small_options();
  options.engine = GENERATE(from_range(engines()));
  const Epoch epoch =
      load(patchy_set(folder), options,
           {.units = {0, 1, 2, 4, 5, 6}, .tick = from_seconds(0.03), .units_per_tick = 2});
  CHECK(epoch.stats.images == 6);
  CHECK(seconds_since(epoch.stats.started) >= 0.06);
}

}  // namespace feedbench::test

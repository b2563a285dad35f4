#include <filesystem>
#include <numeric>

#include "feedbench/readers/boxes.h"
#include "support/catch.h"
#include "support/fixtures.h"

namespace feedbench::test {
namespace {

std::int64_t integer_of(const Sample& sample, std::string_view name) {
  return std::get<SampleField::Integers>(sample.extras->find(name)->values).at(0);
}

// The records of `plan`, numbered in stored order.
std::vector<std::uint64_t> records_of(const Plan& plan, const std::vector<Unit>& units) {
  std::vector<std::uint64_t> numbers;
  for (const std::uint32_t unit : plan.units) {
    for (std::uint32_t i = 0; i < units[unit].records; ++i)
      numbers.push_back(units[unit].offset + i);
  }
  numbers.erase(numbers.begin(), numbers.begin() + static_cast<std::ptrdiff_t>(plan.first_record));
  numbers.resize(std::min<std::uint64_t>(numbers.size(), plan.records));
  return numbers;
}

}  // namespace

TEST_CASE("workers split their rank's share in whole batches, and only padding repeats",
          "[loader]") {
  std::vector<Unit> units;
  std::uint64_t total = 0;
  for (int i = GENERATE(1, 2, 13); i > 0; total += units.back().records, --i)
    units.push_back({Unit::Kind::range, 0, static_cast<std::uint32_t>(1 + i * 7 % 5), total, 1});
  PlanOptions options{.world_size = GENERATE(1, 2, 5),
                      .equal_shares = GENERATE(false, true),
                      .workers = GENERATE(2, 3),
                      .worker_batch = GENERATE(1U, 4U)};
  std::vector<std::uint64_t> own;
  for (options.rank = 0; options.rank < options.world_size; ++options.rank) {
    std::vector<std::uint64_t> share;
    for (options.worker = 0; options.worker < options.workers; ++options.worker) {
      const Plan plan = make_plan(units, options);
      const std::vector<std::uint64_t> part = records_of(plan, units);
      CHECK((part.empty() || share.size() % options.worker_batch == 0));
      share.insert(share.end(), part.begin(), part.end());
      own.insert(own.end(), part.begin(), part.end() - static_cast<std::ptrdiff_t>(plan.padding));
    }
    PlanOptions alone = options;
    alone.worker = 0, alone.workers = 1;
    CHECK(share == records_of(make_plan(units, alone), units));
  }
  std::vector<std::uint64_t> all(total);
  std::iota(all.begin(), all.end(), 0);
  std::sort(own.begin(), own.end());
  CHECK(own == all);
}

TEST_CASE("fields and the cache hold on any engine and many threads", "[loader]") {
  const Folder folder;
  std::vector<std::pair<std::string, std::string>> members;
  for (int i = 0; i < 30; ++i) {
    const std::string name = std::to_string(100 + i);
    members.insert(members.end(),
                   {{name + ".jpg", jpeg(i)}, {name + ".txt", name}, {name + ".json", "{}"}});
  }
  if (GENERATE(false, true)) {
    folder.write("set/a.tar", tar_of(members));
  } else {
    for (const auto& [name, content] : members) folder.write("set/" + name, content);
  }
  LoaderOptions options = small_options();
  options.engine = GENERATE(from_range(engines()));
  options.threads = 4;
  options.shuffle_buffer = 7;
  options.fields = {"txt", std::string(kIndexField)};
  options.cache = Cache::memory;
  Loader loader(open_dataset({folder.path("set")}).reader, options);
  for (std::uint64_t epoch = 0; epoch < 3; ++epoch) {
    loader.start(PlanOptions{.epoch = epoch});
    while (const std::optional<Batch> batch = loader.next()) {
      for (const Sample& sample : batch->samples) {
        REQUIRE(sample.extras->fields.size() == 2);
        CHECK(sample.extras->fields[0].as_files()[0].second ==
              std::to_string(100 + integer_of(sample, kIndexField)));
      }
    }
    CHECK(loader.stats().images == 30);
    CHECK((loader.stats().bytes_read > 0) == (epoch == 0));
    std::filesystem::remove_all(folder.path("set"));
  }
}

TEST_CASE("a resumed rank still marks its padding", "[loader]") {
  const Folder folder;
  LoaderOptions options = small_options();
  options.fields = {std::string(kRepeatField)};
  Loader loader(open_dataset({folder.write("a.tfrecord", tfrecord_of(13))}).reader, options);
  Plan plan = loader.plan({.shuffle = false, .rank = 1, .world_size = 2, .equal_shares = true});
  plan.resume_at = 4;
  loader.start(plan);
  std::vector<std::int64_t> repeats;
  while (const std::optional<Batch> batch = loader.next()) {
    for (const Sample& sample : batch->samples) repeats.push_back(integer_of(sample, kRepeatField));
  }
  CHECK(repeats == std::vector<std::int64_t>{0, 0, 1});
}

TEST_CASE("a batch says whether it is pinned, and a note says why not", "[loader]") {
  const Folder folder;
  LoaderOptions options = small_options();
  options.pin_memory = true;
  int notes = 0;
  options.on_note = [&](const std::string& /*note*/) { ++notes; };
  Loader loader(open_dataset({folder.write("a.tfrecord", tfrecord_of(13))}).reader, options);
  loader.start();
  while (const std::optional<Batch> batch = loader.next())
    CHECK(notes == (batch->is_pinned ? 0 : 1));
}

TEST_CASE("only five numbers for each object, in fractions, are boxes", "[loader]") {
  const auto from_text = [](const char* text) { return as_boxes({"", SampleField::Texts{text}}); };
  CHECK(from_text("[]") == SampleField::Floats());
  CHECK(from_text("[3, -0.25, 0, 0.5, 1.5]") == SampleField::Floats{3, -0.25, 0, 0.5, 1.5});
  for (const char* other : {"[0, 0, 1, 1]", "[1, 20, 30, 40, 50]", "[0.5, 0, 0, 1, 1]",
                            "[1, 0.5, 0.5, 0.2, 0.2]", "a b c d e"})
    CHECK(!from_text(other));
}

}  // namespace feedbench::test

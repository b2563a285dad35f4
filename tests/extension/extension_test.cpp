#include <feedbench/diagnose/diagnose.h>
#include <feedbench/prepare/prepare.h>
#include <feedbench/report/report.h>
#include <feedbench/suite/suite.h>

#include <filesystem>

#include "extension/toys.h"
#include "support/catch.h"
#include "support/fixtures.h"

namespace feedbench::test {
namespace {

constexpr int kImages = 24;

std::string class_path(int image) {
  return (image < kImages / 2 ? "a/" : "b/") + std::to_string(100 + image) + ".jpg";
}

// The same images as class folders, as a list, and as shards of three formats.
const toy::MapStore& toy_store() {
  static const auto store = [] {
    auto made = std::make_shared<toy::MapStore>();
    std::vector<std::pair<std::string, std::string>> members;
    for (int i = 0; i < kImages; ++i) {
      const int label = i < kImages / 2 ? 0 : 1;
      made->files["toy://box/classes/" + class_path(i)] = jpeg(i);
      made->files["toy://box/list.txt"] +=
          "classes/" + class_path(i) + " " + std::to_string(label) + "\n";
      std::string& shard = made->files["toy://box/shards/part" + std::to_string(i / 10)];
      shard += std::string(shard.empty() ? toy::kMagic : "") + toy::record_of(jpeg(i), label);
      members.insert(members.end(), {{std::to_string(i) + ".cls", std::to_string(label)},
                                     {std::to_string(i) + ".jpg", jpeg(i)}});
    }
    made->files["toy://box/all.tgz"] = deflate_as(tar_of(members), true);
    made->files["toy://box/mixed/a.tfrecord"] = tfrecord_of(1);
    made->files["toy://box/mixed/b"] = made->files["toy://box/shards/part0"];
    made->files["toy://box/read-only.old"] = "OLD1" + toy::record_of(jpeg(1), 5);
    register_store("toy", made);
    register_format(toy::toy_format());
    Format old = toy::toy_format();
    register_format({.name = "old",
                     .recognise = [](Bytes head) { return as_text(head).starts_with("OLD1"); },
                     .open = old.open});
    return made;
  }();
  return *store;
}

Epoch from_local_files() {
  const Folder folder;
  for (int i = 0; i < kImages; ++i) folder.write(class_path(i), jpeg(i));
  return load(folder.path());
}

std::vector<std::string> row_names(const Result& result) {
  std::vector<std::string> names;
  for (const Case& row : cases_of(result))
    names.push_back(row.typical().reader + (row.typical().mount == "toy-1" ? " in the store" : ""));
  return names;
}

}  // namespace

TEST_CASE("a new store serves every layout and format, and a new format loads like any other") {
  toy_store();
  const std::string data = GENERATE("classes", "list.txt", "shards", "all.tgz");
  LoaderOptions options = small_options();
  options.engine = GENERATE("auto", "sync");
  const Epoch epoch = load("toy://box/" + data, options);
  const Epoch expected = from_local_files();
  CHECK(epoch.labels == expected.labels);
  CHECK((epoch.tensors == expected.tensors));
  CHECK(epoch.problems.empty());
}

TEST_CASE("the loader takes its engine, depth and counts from the store") {
  toy_store();
  const Dataset data = open_dataset({"toy://box/shards"});
  CHECK(name_of(data.format) == "toy");
  CHECK(data.reader->units().size() == 3);
  CHECK(Loader(data.reader, {.depth = 0}).engine().depth == 7);
  CHECK_THROWS_AS(Loader(data.reader, {.engine = "uring"}), UsageError);
  CHECK(
      Loader(open_dataset({"toy://box/all.tgz"}).reader, {.batch_size = 5}).batches_per_epoch(2) ==
      3);
}

TEST_CASE("messages know the new store and format") {
  toy_store();
  const Folder folder;
  CHECK_THROWS_WITH(open_dataset({"toy://box/gone"}), says("toy://box/gone: No such file"));
  CHECK_THROWS_WITH(open_dataset({"toy://box/mixed"}), says("TFRecord and Toy shards are mixed"));
  CHECK_THROWS_WITH(open_dataset({"toy://box/shards", folder.path()}), says("one store"));
  CHECK_THROWS_WITH(open_dataset({folder.write("x", std::string(9, '\0'))}),
                    says("HDF5, Toy or old"));
  CHECK_THROWS_AS(register_format(toy::toy_format()), UsageError);
  CHECK_THROWS_AS(register_store("toy", std::make_shared<toy::MapStore>()), UsageError);
}

TEST_CASE("prepare writes the new format from the new store") {
  toy_store();
  const Folder out;
  const Dataset source = open_dataset({"toy://box/classes"});
  CHECK(prepare(source, out.path("toy"), {.format = find_format("toy").value(), .shuffle = false})
            .written == kImages);
  CHECK(std::filesystem::exists(out.path("toy/shard-00000.toy")));
  CHECK((load(out.path("toy")).tensors == from_local_files().tensors));
  CHECK_THROWS_WITH(prepare(source, out.path("old"), {.format = find_format("old").value()}),
                    says("not written"));
}

TEST_CASE("the suite measures the new format where it lies, and as copies") {
  const std::size_t evicted = toy_store().evicted;
  const Folder work;
  RunOptions options{.data = {"toy://box/shards"},
                     .work_dir = work.path(),
                     .batches = {4},
                     .samples = 24,
                     .repetitions = 1};
  const Result in_place = run_suite(options);
  CHECK(row_names(in_place) ==
        std::vector<std::string>{"toy in the store", "resized", "tfrecord", "memory"});
  const Pass first = cases_of(in_place).at(0).typical();
  CHECK((first.images > 0 && first.skipped == 0 && first.depth == 7));
  CHECK(first.cache == "unproven");
  CHECK(toy_store().evicted > evicted);
  CHECK(in_place.probe_of("toy-1") == nullptr);
  CHECK_THAT(markdown_report(in_place), says("24 samples in 3 toy shards"));
  CHECK_THAT(markdown_report(redacted(in_place)), !says("box"));

  options.data = {"toy://box/classes"};
  options.readers = {"raw", "toy", "old"};
  options.probe = false;
  Result copied = run_suite(options);
  CHECK(row_names(copied) == std::vector<std::string>{"raw in the store", "toy"});
  CHECK_THAT(markdown_report(copied), says("old copies are left out"));
  Pass& packed = copied.passes.back();
  packed.seconds = static_cast<double>(packed.images) / (10 * copied.passes[0].images_per_s());
  diagnose(copied);
  CHECK_THAT(copied.advice.at(0).change, says("pack into Toy shards"));

  options.data = {"toy://box/read-only.old"};
  CHECK(row_names(run_suite(options)).at(0) == "old in the store");
  CHECK(std::filesystem::is_empty(work.path()));
}

}  // namespace feedbench::test

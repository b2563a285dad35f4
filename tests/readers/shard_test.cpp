#include <filesystem>
#include <numeric>

#include "readers/formats/tfrecord/example.h"
#include "readers/formats/tfrecord/framing.h"
#include "support/catch.h"
#include "support/fixtures.h"

namespace feedbench::test {
namespace {

using Numbers = std::vector<std::int64_t>;

std::string field(int number, const std::string& body) {
  std::string out(1, static_cast<char>(number << 3 | 2));
  std::size_t size = body.size();
  for (; size >= 128; size >>= 7) out += static_cast<char>(size | 128);
  return out + static_cast<char>(size) + body;
}

std::string bytes_feature(const std::string& key, const std::string& value) {
  return field(1, field(1, key) + field(2, field(1, field(1, value))));
}
// Unpacked, and with the value before the key.
std::string number_feature(const std::string& key, char value) {
  return field(1, field(2, field(3, {'\x08', value})) + field(1, key));
}

template <DatasetFormat kFormat>
Epoch load_as(const Folder& folder, ShardOptions options, bool is_indexed) {
  FileTable files;
  files.add(folder.path(), "shard");
  options.builds_indexes = is_indexed;
  std::vector<std::string> notes;
  const auto reader = format_of(kFormat).open(std::move(files), options, notes);
  return load(reader, {.threads = 1, .decoder = "none", .engine = "sync", .skip_bad_samples = true},
              make_plan(reader->units(), {.shuffle = false}));
}

// As a stream. An index that is built for it must give the same.
template <DatasetFormat kFormat>
Epoch load_shard(const Folder& folder, std::string_view bytes,
                 const ShardOptions& shard_options = {}) {
  folder.write("shard", bytes);
  const Epoch streamed = load_as<kFormat>(folder, shard_options, false);
  const Epoch indexed = load_as<kFormat>(folder, shard_options, true);
  CHECK((indexed.keys == streamed.keys && indexed.labels == streamed.labels));
  CHECK(indexed.stats.skipped == streamed.stats.skipped);
  return streamed;
}

Numbers up_to(std::size_t count) {
  Numbers numbers(count);
  std::iota(numbers.begin(), numbers.end(), 0);
  return numbers;
}

std::vector<std::size_t> record_ends(int count) {
  std::vector<std::size_t> ends;
  for (int i = 1; i <= count; ++i) ends.push_back(tfrecord_of(i).size());
  return ends;
}

}  // namespace

TEST_CASE("TFRecord framing matches the published values", "[readers]") {
  CHECK(tfrecord::masked_crc(as_bytes("123456789")) == 0xC78AB0E5);
  CHECK(tfrecord::frame("") == std::string(8, '\0') + "\x29\x03\x98\x07\xD8\xEA\x82\xA2");
}

TEST_CASE("the image and the label are found from the bytes", "[readers]") {
  const std::string image = jpeg(1);
  std::string payload;
  const auto parse = [&](const std::string& features, const ShardOptions& options = {}) {
    return parse_example(as_bytes(payload = field(1, features)), options);
  };
  const Record found = parse(bytes_feature("name", "x") + bytes_feature("pixels", image) +
                             number_feature("height", 9) + number_feature("target", 4));
  CHECK(as_text(found.image) == image);
  CHECK(found.label == 4);
  CHECK(
      parse(bytes_feature("image", image) + number_feature("image/object/class/label", 1)).label ==
      kNoLabel);

  const std::string doubtful = bytes_feature("left", jpeg(2)) + bytes_feature("right", image) +
                               number_feature("fine_label", 5) + number_feature("coarse_label", 6);
  CHECK_THAT(parse(doubtful).defect.value().reason,
             says("image_key (keys: coarse_label, fine_label, left, right)"));
  CHECK_THAT(parse(doubtful, {.image_key = "right"}).defect.value().reason, says("label_key"));
  const Record settled = parse(doubtful, {.image_key = "right", .label_key = "fine_label"});
  CHECK(as_text(settled.image) == image);
  CHECK(settled.label == 5);
}

TEST_CASE("features keep their types, and a label may be a whole float or digits", "[readers]") {
  const std::string image = jpeg(1);
  const std::vector<SampleField> fields = {{"boxes", SampleField::Floats{0.25F, 1}},
                                           {"classes", SampleField::Integers{-3, 4}},
                                           {"words", SampleField::Texts{"a", ""}},
                                           {"score", SampleField::Floats{7}},
                                           {"code", SampleField::Texts{"12"}}};
  const std::string payload = serialise_example("x.jpg", as_bytes(image), 2, fields);
  const Record record = parse_example(as_bytes(payload), {.fields = FieldChoice()});
  REQUIRE(record.extras != nullptr);
  CHECK((record.label == 2 && record.extras->key == "x.jpg"));
  CHECK(std::equal(fields.begin(), fields.end(), record.extras->fields.begin(),
                   record.extras->fields.end(), [](const SampleField& a, const SampleField& b) {
                     return a.name == b.name && a.values == b.values;
                   }));
  CHECK(parse_example(as_bytes(payload), {.label_key = "score"}).label == 7);
  CHECK(parse_example(as_bytes(payload), {.label_key = "code"}).label == 12);
  CHECK_THAT(parse_example(as_bytes(payload), {.label_key = "boxes"}).defect.value().reason,
             says("one whole number"));
}

TEST_CASE("shards without images are refused with their keys, and can be read opaquely",
          "[readers]") {
  const Folder folder;
  const std::string records =
      folder.write("a.tfrecord", tfrecord::frame(field(1, number_feature("fare", 3))));
  CHECK_THROWS_WITH(open_dataset({records}), says("keys: fare"));
  CHECK_THROWS_WITH(open_dataset({folder.write("b.tfrecord", tfrecord::frame("\xFF text"))}),
                    says("not a tf.train.Example"));
  CHECK_THROWS_WITH(open_dataset({folder.write("c.tar", tar_of({{"0.txt.gz", "x"}}))}),
                    says("keys: txt.gz"));
  CHECK(load(records, {.decoder = "none"}, {.opaque = true}).stats.images == 1);
}

TEST_CASE("a Git LFS pointer is named, alone or among shards", "[readers]") {
  const Folder folder;
  const std::string pointer =
      folder.write("train", "version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 9\n");
  CHECK_THROWS_WITH(open_dataset({pointer}), says("Git LFS pointer"));
  folder.write("whole", tfrecord_of(3));
  folder.write("empty-00000-of-00001", "");
  folder.write("dataset_info.json", "{}");
  const Epoch epoch = load(folder.path());
  CHECK(epoch.labels == up_to(3));
  CHECK_THAT(epoch.problems.at(0).reason, says("Git LFS pointer"));
  CHECK(load(folder.write("joined", tfrecord_of(1) + "version https://git-lfs" + tfrecord_of(1)))
            .keys.size() == 2);
}

TEST_CASE("a plain shard whose length looks like gzip is read as plain", "[readers]") {
  const Folder folder;
  const std::string shard = tfrecord::frame(std::string(0x088B1F, 'x'));
  REQUIRE(shard.starts_with("\x1F\x8B\x08"));
  CHECK(load_shard<DatasetFormat::tfrecord>(folder, shard, {.opaque = true}).stats.images == 1);
}

TEST_CASE("an index is used only if it agrees with its shard", "[readers]") {
  const Folder folder;
  const auto ends = record_ends(2);
  const auto kind_with = [&](std::size_t first, std::size_t second) {
    folder.write("a.idx", "0 " + std::to_string(first) + "\r\n" + std::to_string(first) + " " +
                              std::to_string(second) + "\r\n");
    CHECK(load(folder.write("a.tfrecord", tfrecord_of(2))).labels == up_to(2));
    return open_dataset({folder.path()}, kAsStreams).reader->units()[0].kind;
  };
  CHECK(kind_with(ends[0], ends[1] - ends[0]) == Unit::Kind::range);
  CHECK(kind_with(ends[0] + 1, ends[1] - ends[0] - 1) == Unit::Kind::stream);
  CHECK(kind_with(ends[0], 99) == Unit::Kind::stream);
}

TEST_CASE("a TFRecord shard cut at any byte gives its whole records, and says where it ends",
          "[readers]") {
  const Folder folder;
  const std::string shard = tfrecord_of(3);
  const auto ends = record_ends(3);
  for (std::size_t size = (shard.size() - 1) % kByteStep + 1; size <= shard.size();
       size += kByteStep) {
    CAPTURE(size);
    const Epoch epoch = load_shard<DatasetFormat::tfrecord>(folder, shard.substr(0, size));
    const auto whole =
        static_cast<std::size_t>(std::upper_bound(ends.begin(), ends.end(), size) - ends.begin());
    const std::size_t intact = whole == 0 ? 0 : ends[whole - 1];
    REQUIRE(epoch.labels == up_to(whole));
    REQUIRE(epoch.problems.size() == (size == intact ? 0 : 1));
    if (size != intact) REQUIRE(epoch.problems[0].offset == intact);
  }
}

TEST_CASE("a flipped byte anywhere costs one record, with or without an index", "[readers]") {
  const Folder folder;
  const auto ends = record_ends(3);
  if (GENERATE(false, true)) {
    folder.write("shard.idx", "0 " + std::to_string(ends[0]) + "\n" + std::to_string(ends[0]) +
                                  " " + std::to_string(ends[1] - ends[0]) + "\n" +
                                  std::to_string(ends[1]) + " " +
                                  std::to_string(ends[2] - ends[1]) + "\n");
  }
  std::string shard = tfrecord_of(3);
  for (std::size_t at = 0; at < shard.size(); at += kByteStep) {
    CAPTURE(at);
    shard[at] ^= 0x10;
    const Epoch epoch = load_shard<DatasetFormat::tfrecord>(folder, shard);
    shard[at] ^= 0x10;
    const auto lost = std::upper_bound(ends.begin(), ends.end(), at) - ends.begin();
    Numbers expected = up_to(3);
    expected.erase(expected.begin() + lost);
    REQUIRE(epoch.labels == expected);
    REQUIRE(epoch.problems.size() == 1);
    REQUIRE(epoch.problems[0].offset == (lost == 0 ? 0 : ends[lost - 1]));
  }
}

TEST_CASE("gzip and tar shards cut at any byte never lose a sample without a word", "[readers]") {
  const Folder folder;
  const bool tar = GENERATE(false, true);
  const std::string shard =
      tar ? tar_of({{"0.cls", "0"}, {"0.jpg", jpeg(0)}, {"1.cls", "1"}, {"1.jpg", jpeg(1)}})
          : deflate_as(tfrecord_of(2), true);
  for (std::size_t size = (shard.size() - 1) % kByteStep + 1; size <= shard.size();
       size += kByteStep) {
    CAPTURE(tar, size);
    const Epoch epoch =
        (tar ? load_shard<DatasetFormat::tar>
             : load_shard<DatasetFormat::tfrecord>)(folder, shard.substr(0, size), {});
    REQUIRE(epoch.labels == up_to(epoch.labels.size()));
    REQUIRE((epoch.labels.size() == 2 || !epoch.problems.empty()));
    if (size == shard.size()) REQUIRE((epoch.labels.size() == 2 && epoch.problems.empty()));
  }
}

TEST_CASE("tar members are matched by key, however they are named and ordered", "[readers]") {
  const Folder folder;
  const std::string deep = std::string(150, 'd') + ".v2/" + std::string(120, 'n');
  const std::string shard = tar_of({{"./a.jpg", jpeg(1)},
                                    {deep + ".JPG", jpeg(2)},
                                    {"c.1.5.cls", "7\n"},
                                    {"__meta__/x.jpg", jpeg(3)},
                                    {"._a.jpg", "junk"},
                                    {"a.cls", "5"},
                                    {"c.1.5.png", jpeg(4)},
                                    {"c.2.cls", "8"},
                                    {"c.2.data", jpeg(5)},
                                    {deep + ".cls", "6"},
                                    {"e.jpg", jpeg(6)},
                                    {"e.json", "{}"}},
                                   GENERATE(false, true));
  const Epoch epoch =
      load(folder.write("shard.tar", GENERATE(false, true) ? deflate_as(shard, true) : shard));
  CHECK(epoch.labels == Numbers{5, 6, 7, 8, -1});
  CHECK(epoch.problems.empty());
}

TEST_CASE("reading goes on after a damaged tar header", "[readers]") {
  const Folder folder;
  std::string shard = tar_of({{"0.jpg", jpeg(0)}, {"1.jpg", jpeg(1)}, {"2.jpg", jpeg(2)}});
  const std::size_t header = shard.find(GENERATE("0.jpg", "1.jpg"));
  shard[header + 3] ^= 1;
  const Epoch epoch = load(folder.write("shard.tar", shard));
  CHECK(epoch.keys.size() == 2);
  REQUIRE(epoch.problems.size() == 1);
  CHECK(epoch.problems[0].offset == header);
}

TEST_CASE("a label far behind its image is lost in a stream, and an index finds it", "[readers]") {
  const Folder folder;
  folder.write("shard", tar_of({{"a.jpg", jpeg(0)},
                                {"b.jpg", jpeg(1) + std::string(9 << 20, 'x')},
                                {"1.txt", ""},
                                {"2.txt", ""},
                                {"3.txt", ""},
                                {"4.txt", ""},
                                {"5.txt", ""},
                                {"6.txt", ""},
                                {"a.cls", "1"}}));
  const Epoch epoch = load_as<DatasetFormat::tar>(folder, {}, false);
  CHECK(epoch.stats.images == 2);
  CHECK((epoch.problems.size() == 1 && epoch.problems.at(0).is_loss));
  CHECK(load_as<DatasetFormat::tar>(folder, {}, true).labels == Numbers{1, kNoLabel});
}

TEST_CASE("records and inflation past their limits are refused", "[readers]") {
  const Folder folder;
  const std::string large = tfrecord::frame(std::string(5000, 'x'));
  const Epoch records = load_shard<DatasetFormat::tfrecord>(folder, large + tfrecord_of(1),
                                                            {.limits = {.max_record_bytes = 4000}});
  CHECK(records.labels == up_to(1));
  CHECK_THAT(records.problems.at(0).reason, says("(max_record_bytes)"));
  const Epoch bomb = load_shard<DatasetFormat::tfrecord>(
      folder, deflate_as(tfrecord_of(1) + std::string(8 << 20, '\0'), true),
      {.limits = {.max_inflate_bytes = 1 << 20}});
  CHECK(bomb.labels == up_to(1));
  CHECK_THAT(bomb.problems.back().reason, says("(max_inflate_bytes)"));
}

}  // namespace feedbench::test

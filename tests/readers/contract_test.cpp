#include <numeric>
#include <random>

#include "feedbench/readers/memory_reader.h"
#include "support/catch.h"
#include "support/fixtures.h"

namespace feedbench::test {
namespace {

constexpr int kSamples = 150;

// Padded, so that the samples straddle chunks and fill several ranges, also when compressed.
std::string padded_image(int number) {
  std::string padding(15000 + 37 * number, '\0');
  std::generate(padding.begin(), padding.end(), std::minstd_rand(number + 1));
  return jpeg(number) + padding;
}

std::shared_ptr<const Reader> reader_of(const std::string& kind, const Folder& folder) {
  if (kind == "memory") {
    auto memory = std::make_shared<MemoryReader>();
    for (int i = 0; i < kSamples; ++i)
      memory->add(std::to_string(i), {.image = as_bytes(padded_image(i)), .label = i});
    return memory;
  }
  if (kind == "files") {
    for (int i = 0; i < kSamples; ++i)
      folder.write(std::to_string(1000 + i) + "/a.jpg", padded_image(i));
    return open_dataset({folder.path()}).reader;
  }
  const auto writer = (kind.starts_with("tar")
                           ? format_of(DatasetFormat::tar).make_writer
                           : format_of(DatasetFormat::tfrecord).make_writer)(folder.path("shard"));
  for (int i = 0; i < kSamples; ++i)
    writer->add("name.with.dots.jpg", as_bytes(padded_image(i)), i);
  writer->finish(false);
  const std::string shard = read_text(folder.path("shard")).value_or("");
  if (!kind.ends_with("indexed")) std::remove(folder.path("shard.idx").c_str());
  if (kind.find("zlib") != std::string::npos) folder.write("shard", deflate_as(shard, false));
  if (kind.find("gzip") != std::string::npos)
    folder.write("shard",
                 deflate_as(shard.substr(0, 99999), true) + deflate_as(shard.substr(99999), true));
  return open_dataset({folder.path()}, {.builds_indexes = kind.ends_with("scanned")}).reader;
}

}  // namespace

TEST_CASE("every reader gives the same samples, on every engine", "[readers]") {
  const std::string kind = GENERATE("files", "indexed", "stream", "scanned", "gzip", "zlib", "tar",
                                    "tar-indexed", "tar-scanned", "tar-gzip", "gzip-scanned",
                                    "zlib-scanned", "tar-gzip-scanned", "memory");
  CAPTURE(kind);
  const Folder folder;
  const auto reader = reader_of(kind, folder);
  const auto memory = reader_of("memory", folder);
  const Epoch expected =
      load(memory, small_options(), make_plan(memory->units(), {.shuffle = false}));
  std::vector<std::int64_t> labels(kSamples);
  std::iota(labels.begin(), labels.end(), 0);
  if (kind.ends_with("indexed") || kind.ends_with("scanned"))
    CHECK((total_records(reader->units()) == kSamples && reader->units().size() >= 3));

  for (const std::string& engine : engines()) {
    LoaderOptions options = small_options();
    options.engine = engine;
    options.threads = engine == "sync" ? 8 : 3;
    options.read_ahead_bytes = engine == "asio" ? 1 : 64 << 20;
    const Epoch epoch = load(reader, options, make_plan(reader->units(), {.shuffle = false}));
    CHECK(epoch.problems.empty());
    CHECK(epoch.labels == labels);
    CHECK((epoch.tensors == expected.tensors));
  }

  const std::vector<Unit> counted = count_records(*reader, *store_of(""));
  CHECK(total_records(counted) == kSamples);
  std::vector<std::int64_t> shared;
  for (int rank = 0; rank < 4; ++rank) {
    const Epoch share = load(reader, small_options(),
                             make_plan(counted, {.seed = 5, .rank = rank, .world_size = 4}));
    shared.insert(shared.end(), share.labels.begin(), share.labels.end());
    CHECK(load(reader, small_options(),
               make_plan(counted, {.rank = rank, .world_size = 4, .equal_shares = true}))
              .labels.size() == 38);
  }
  std::sort(shared.begin(), shared.end());
  CHECK(shared == labels);
}

}  // namespace feedbench::test

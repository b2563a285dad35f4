#include "support/fixtures.h"

#include <archive.h>
#include <archive_entry.h>
#include <zlib.h>

#include <algorithm>
#include <filesystem>
#include <iostream>

#include "feedbench/core/file.h"
#include "feedbench/core/random.h"
#include "readers/formats/tfrecord/example.h"
#include "readers/formats/tfrecord/framing.h"

namespace feedbench::test {

namespace {

// Indexes that the tests build stay out of the user's cache.
const Folder cache_folder;
[[maybe_unused]] const int cache_is_set = setenv("XDG_CACHE_HOME", cache_folder.path().c_str(), 1);

}  // namespace

Folder::Folder(const std::filesystem::path& parent) : path_(parent / "feedbench-test-XXXXXX") {
  if (mkdtemp(path_.data()) == nullptr) throw_errno(path_, "create");
}

// The indexes that tests build stay out of the user's cache, and need not wait for a disk.
const Folder kCacheHome("/dev/shm");
const int kCacheHomeIsSet = setenv("XDG_CACHE_HOME", kCacheHome.path().c_str(), 1);

Folder::~Folder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

std::string Folder::write(const std::string& name, std::string_view content) const {
  std::filesystem::create_directories(std::filesystem::path(path(name)).parent_path());
  std::filesystem::remove(path(name));  // Replacing a file makes ext4 flush it.
  write_file(path(name), as_bytes(content));
  return path(name);
}

std::vector<std::uint8_t> picture(int width, int height, std::uint64_t seed, int noise) {
  Random random(seed);
  const auto tint = static_cast<int>(random.below(100));
  std::vector<std::uint8_t> rgb;
  for (int y = 0; y < height; ++y) {
    for (int x = 0; x < width; ++x) {
      const int grain = static_cast<int>(random.below(noise + 1)) * (x / 16 % 3);
      for (const int level : {x * 200 / width, y * 200 / height, tint})
        rgb.push_back(static_cast<std::uint8_t>(std::min(level + grain, 255)));
    }
  }
  return rgb;
}

std::string jpeg(std::uint64_t seed, int width, int height, const JpegOptions& options) {
  return encode_jpeg(picture(width, height, seed), width, height, options);
}

std::string with_orientation(const std::string& image, int orientation) {
  using namespace std::string_literals;
  const std::string block =
      "\xFF\xE1\x00\x22"
      "Exif\0\0MM\0*\0\0\0\x08\0\x01\x01\x12\0\x03\0\0\0\x01\0"s +
      static_cast<char>(orientation) + "\0\0\0\0\0\0"s;
  return image.substr(0, 2) + block + image.substr(2);
}

std::string deflate_as(std::string_view bytes, bool gzip) {
  z_stream stream{};
  deflateInit2(&stream, 1, Z_DEFLATED, gzip ? 31 : 15, 8, Z_DEFAULT_STRATEGY);
  std::string out(deflateBound(&stream, bytes.size()) + 64, '\0');
  stream.next_in = const_cast<Bytef*>(as_bytes(bytes).data());
  stream.avail_in = static_cast<uInt>(bytes.size());
  stream.next_out = reinterpret_cast<Bytef*>(out.data());
  stream.avail_out = static_cast<uInt>(out.size());
  deflate(&stream, Z_FINISH);
  out.resize(stream.total_out);
  deflateEnd(&stream);
  return out;
}

std::string tar_of(const std::vector<std::pair<std::string, std::string>>& members, bool pax) {
  std::size_t size = 20000;
  for (const auto& member : members) size += member.second.size() + 4096;
  std::string out(size, '\0');
  archive* writer = archive_write_new();
  pax ? archive_write_set_format_pax(writer) : archive_write_set_format_gnutar(writer);
  archive_write_set_bytes_per_block(writer, 0);
  archive_write_open_memory(writer, out.data(), out.size(), &size);
  for (const auto& [name, content] : members) {
    archive_entry* entry = archive_entry_new();
    archive_entry_set_pathname(entry, name.c_str());
    archive_entry_set_mode(entry, AE_IFREG | 0644);
    archive_entry_set_mtime(entry, 1, 500);
    archive_entry_set_size(entry, std::ssize(content));
    archive_write_header(writer, entry);
    archive_write_data(writer, content.data(), content.size());
    archive_entry_free(entry);
  }
  archive_write_free(writer);
  return out.substr(0, size);
}

std::string tfrecord_of(int count) {
  std::string shard;
  for (int i = 0; i < count; ++i)
    shard += tfrecord::frame(serialise_example("key", as_bytes(jpeg(i)), i));
  return shard;
}

LoaderOptions small_options() {
  return {.batch_size = 4,
          .transform = {.width = 8, .height = 8, .type = DataType::uint8},
          .threads = 2,
          .skip_bad_samples = true};
}

Epoch load(const std::shared_ptr<const Reader>& reader, LoaderOptions options, const Plan& plan) {
  Epoch epoch;
  options.on_problem = [&](const Problem& problem) { epoch.problems.push_back(problem); };
  Loader loader(reader, options);
  loader.start(plan);
  while (const auto batch = loader.next()) {
    for (const Sample& sample : batch->samples)
      epoch.keys.push_back(reader->key(sample.unit, sample.offset));
    epoch.labels.insert(epoch.labels.end(), batch->labels.begin(), batch->labels.end());
    epoch.batch_sizes.push_back(batch->size());
    epoch.positions.push_back(batch->position());
    epoch.tensors += as_text(batch->bytes());
  }
  epoch.stats = loader.stats();
  return epoch;
}

Epoch load(const std::string& path, const LoaderOptions& options, const ShardOptions& shards) {
  const auto reader = open_dataset({path}, shards).reader;
  return load(reader, options, make_plan(reader->units(), {.shuffle = false}));
}

std::vector<std::string> engines() {
  const EngineChoice best = choose_engine("auto", 1);
  if (best.name == "uring") return {"sync", "asio", "uring"};
  std::cerr << "SKIPPED the uring engine: " << best.note << "\n";
  return {"sync", "asio"};
}

}  // namespace feedbench::test

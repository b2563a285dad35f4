#include "suite/copies.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>
#include <zlib.h>

#include <filesystem>

#include "feedbench/core/file.h"
#include "feedbench/core/parallel.h"
#include "feedbench/core/random.h"
#include "feedbench/host/mount.h"
#include "feedbench/host/page_cache.h"
#include "feedbench/readers/image_file_reader.h"

namespace feedbench {
namespace {

bool is_spent(const WorkLimit& limit, std::uint64_t samples, Instant start, std::uint64_t bytes) {
  return samples > 0 && (samples >= limit.samples || seconds_since(start) >= limit.seconds ||
                         bytes >= limit.bytes);
}

void flush_in_steps(const std::string& path) {
  constexpr off_t kStep = 256 << 10;
  const Descriptor file = open_to_read(path);
  for (off_t at = 0, size = lseek(file.get(), 0, SEEK_END); at < size; at += kStep) {
    sync_file_range(
        file.get(), at, kStep,
        SYNC_FILE_RANGE_WAIT_BEFORE | SYNC_FILE_RANGE_WRITE | SYNC_FILE_RANGE_WAIT_AFTER);
  }
}

void compress_in_place(const std::string& path) {
  const std::string plain = read_text(path).value_or("");
  gzFile file = gzopen(path.c_str(), "wb1");
  const bool is_written =
      file != nullptr && gzfwrite(plain.data(), 1, plain.size(), file) == plain.size();
  if (gzclose(file) != Z_OK || !is_written) throw_errno(path, "write");
}

// The copies from `first` up to `end`.
void write_shard(const SampleSet& set, const Packing& packing, const std::string& path,
                 std::uint64_t first, std::uint64_t end) {
  const auto shard = format_of(packing.format).make_writer(path);
  std::vector<std::uint8_t> room;
  for (std::uint64_t i = first; i < end; ++i)
    shard->add(std::to_string(i), set.content_of_copy(i, room),
               set.samples->record(i % set.samples->size()).label);
  shard->finish(false);
  if (!packing.indexed || packing.gzip) unlink((path + ".idx").c_str());
  if (packing.gzip) compress_in_place(path);
}

}  // namespace

Bytes SampleSet::content_of_copy(std::uint64_t number, std::vector<std::uint8_t>& room) const {
  const Bytes sample = samples->record(number % samples->size()).image;
  if (!noise_seed) return sample;
  room.resize(sample.size());
  Random(mix_seed(*noise_seed, number)).fill(room);
  return room;
}

SampleSet gather(const std::shared_ptr<const Reader>& reader, Plan plan,
                 const LoaderOptions& options, Recoding recoding, const WorkLimit& limit) {
  SampleSet set;
  Loader loader(reader,
                recoding_options(options, recoding, shorter_side_of_copies(options.transform)));
  const Instant start = Clock::now();
  loader.start(std::move(plan));
  while (!is_spent(limit, set.samples->size(), start, set.samples->held_bytes())) {
    const std::optional<Batch> batch = loader.next();
    if (!batch) break;
    const Sample& sample = batch->samples[0];
    if (sample.decoded.attachment.empty()) continue;
    Record record{.image = as_bytes(sample.decoded.attachment), .label = batch->labels[0]};
    if (recoding == Recoding::pixels)
      record.coding = Record::Planes{options.transform.width, options.transform.height};
    if (recoding == Recoding::keep && sample.decoded.width > 0)
      record.coding = Record::Planes{sample.decoded.width, sample.decoded.height};
    set.samples->add(reader->path(sample.unit), std::move(record));
  }
  if (set.samples->size() == 0)
    throw UsageError(reader->path(0) + ": neither this nor any other sample can be loaded");
  set.seconds_per_image = ratio(seconds_since(start), set.samples->size());
  return set;
}

SampleSet synthesise(SyntheticKind kind, std::uint64_t seed, int threads, const WorkLimit& limit) {
  SampleSet set;
  const Instant start = Clock::now();
  while (!is_spent(limit, set.samples->size(), start, set.samples->held_bytes())) {
    const std::size_t first = set.samples->size();
    const std::size_t round =
        static_cast<std::size_t>(threads) * (kind == SyntheticKind::camera ? 1 : 16);
    std::vector<std::string> images(std::min<std::uint64_t>(round, limit.samples - first));
    parallel_for(images.size(), threads, [&](std::size_t i) {
      images[i] = make_synthetic_jpeg(kind, mix_seed(seed, first + i));
    });
    for (const std::string& image : images)
      set.samples->add("synthetic", {.image = as_bytes(image)});
  }
  return set;
}

bool reads_back_as_written(const Source& copies, const SampleSet& set, const LoaderOptions& loading,
                           double seconds) {
  Plan plan = make_plan(copies.reader->units(), {.shuffle = false});
  const Unit::Kind kind = copies.reader->units()[0].kind;
  plan.units.resize(std::min<std::size_t>(plan.units.size(), kind == Unit::Kind::file    ? 256
                                                             : kind == Unit::Kind::range ? 16
                                                                                         : 3));
  set_cache(copies, plan, true, loading.make_engine);
  Loader loader(copies.reader, recoding_options({.limits = loading.limits,
                                                 .depth = loading.depth,
                                                 .make_engine = loading.make_engine,
                                                 .read_ahead_bytes = loading.read_ahead_bytes,
                                                 .skip_bad_samples = true},
                                                Recoding::keep));
  std::vector<std::uint8_t> room;
  loader.start(std::move(plan));
  for (const Instant start = Clock::now(); seconds_since(start) < seconds;) {
    const auto batch = loader.next();
    if (!batch) break;
    const Sample& sample = batch->samples[0];
    if (sample.decoded.attachment != as_text(set.content_of_copy(sample.position, room)))
      return false;
  }
  return loader.stats().skipped == 0;
}

Copies write_copies(const SampleSet& set, const Packing& packing, const std::string& folder,
                    const ShardOptions& options, const WorkLimit& limit, bool one_at_a_time) {
  std::filesystem::create_directory(folder);  // Not its parent, which Ctrl-C may just have removed.
  const MemoryReader& samples = *set.samples;
  const DatasetFormat format = packing.format;
  const Format& row = format_of(format);
  const int threads = find_mount(folder).is_remote() ? waiting_threads() : 1;
  const Instant start = Clock::now();
  const auto record = [&](std::uint64_t i) -> const Record& {
    return samples.record(i % samples.size());
  };
  FileTable files;
  std::uint64_t images = 0;
  std::uint64_t bytes = 0;
  // In rounds that are flushed, so that the clock sees the disk and not the cache.
  while (!is_spent(limit, images, start, bytes)) {
    const std::uint64_t first = images;
    const double spent = seconds_since(start);
    const double in_time = bytes > 0 ? ratio(bytes, spent) * (limit.seconds - spent) : 0;
    const std::uint64_t round_end =
        std::min(bytes + static_cast<std::uint64_t>(std::clamp<double>(
                             std::min(static_cast<double>(bytes), in_time), 1 << 20, 32 << 20)),
                 limit.bytes);
    do {
      bytes += record(images++).image.size() +
               (format == DatasetFormat::files ? row.written_overhead_bytes : 0);
    } while (images < limit.samples && bytes < round_end);

    const std::size_t first_file = files.size();
    if (format == DatasetFormat::files) {
      for (std::uint64_t i = first; i < images; ++i)
        files.add(folder + "/", fmt::format("{}.jpg", i), record(i).label);
      parallel_for(images - first, threads, [&](std::size_t i) {
        const std::string path = files.path(first + i);
        const Descriptor file(open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
        if (!file) throw_errno(path, "create");
        std::vector<std::uint8_t> room;
        write_all(file, set.content_of_copy(first + i, room), path);
      });
    } else {
      const auto each = static_cast<std::uint64_t>(
          std::min(packing.samples_per_file, static_cast<double>(images - first)));
      for (std::uint64_t i = first; i < images; i += each) {
        files.add(folder + "/", fmt::format("{}.{}", files.size(), name_of(format)));
        write_shard(set, packing, files.path(files.size() - 1), i, std::min(i + each, images));
      }
    }
    for (std::size_t i = first_file; one_at_a_time && i < files.size(); ++i)
      flush_in_steps(files.path(i));
    flush_file_system(folder);
  }

  Copies copies{nullptr, images, 0, seconds_since(start)};
  if (format == DatasetFormat::files) {
    copies.reader = std::make_shared<ImageFileReader>(std::move(files));
    copies.bytes = static_cast<double>(bytes);
    return copies;
  }
  // The writer's key is named, since opaque samples would not be recognised as images.
  const ShardOptions ours{.image_key = row.written_image_key,
                          .opaque = options.opaque,
                          .limits = options.limits,
                          .builds_indexes = false};
  std::vector<std::string> unwanted_notes;
  copies.reader = row.open(std::move(files), ours, unwanted_notes);
  for (const Unit& unit : copies.reader->units()) copies.bytes += static_cast<double>(unit.size);
  return copies;
}

}  // namespace feedbench

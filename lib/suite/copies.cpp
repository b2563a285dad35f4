#include "suite/copies.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>
#include <zlib.h>

#include <filesystem>

#include "feedbench/core/file.h"
#include "feedbench/core/parallel.h"
#include "feedbench/core/random.h"
#include "feedbench/decode/mask.h"
#include "feedbench/host/mount.h"
#include "feedbench/host/page_cache.h"
#include "feedbench/readers/image_file_reader.h"
#include "feedbench/readers/masks.h"

namespace feedbench {
namespace {

constexpr const char* kMaskOfCopies = "mask.png";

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
  for (std::uint64_t i = first; i < end; ++i) {
    const Record& record = set.samples->record(i % set.samples->size());
    const Bytes image = set.content_of_copy(i, room);
    record.extras ? shard->add_with_extras(std::to_string(i), image, record.label, *record.extras)
                  : shard->add(std::to_string(i), image, record.label);
  }
  shard->finish(false);
  if (!packing.indexed || packing.gzip) unlink((path + ".idx").c_str());
  if (packing.gzip) compress_in_place(path);
}

// Unset if it has none that fits. The passes name those.
std::optional<std::string> mask_for_copy(const Sample& sample,
                                         const std::vector<std::string>& mask_fields,
                                         Recoding recoding, const Limits& limits) {
  const SampleField* field = find_mask(sample.extras.get(), mask_fields);
  if (field == nullptr) return std::nullopt;
  const std::string& stored = std::get<SampleField::Texts>(field->values)[0];
  if (recoding == Recoding::keep) return stored;
  try {
    const Mask mask(as_bytes(stored), limits);
    return mask.fits(sample.decoded) ? std::optional(mask.moved_with(sample.decoded))
                                     : std::nullopt;
  } catch (const Error&) {
    return std::nullopt;
  }
}

// Empty if it has none.
Bytes mask_of(const Record& record) {
  return record.extras
             ? as_bytes(std::get<SampleField::Texts>(record.extras->fields.at(0).values)[0])
             : Bytes();
}

std::string path_of_mask(const std::string& image) { return image + "." + kMaskOfCopies; }

void write_new_file(const std::string& path, Bytes content) {
  const Descriptor file(open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
  if (!file) throw_errno(path, "create");
  write_all(file, content, path);
}

std::shared_ptr<const Reader> reader_of_files(const FileTable& files, const SampleSet& set) {
  const auto reader = std::make_shared<ImageFileReader>(files);
  std::multimap<std::size_t, AttachedFile> masks;
  for (std::size_t i = 0; i < files.size() && set.mask_bytes > 0; ++i)
    masks.emplace(i, AttachedFile{kMaskOfCopies, path_of_mask(files.path(i))});
  reader->attach(std::move(masks), set.samples->mask_fields());
  return reader;
}

}  // namespace

void SampleSet::add_with_mask(std::string key, Record record, std::string mask) {
  mask_bytes += mask.size();
  record.extras = std::make_shared<Extras>(
      Extras{.fields = {{.name = kMaskOfCopies, .values = SampleField::Texts{std::move(mask)}}}});
  samples->set_mask_fields({kMaskOfCopies});
  samples->add(std::move(key), std::move(record));
}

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
  const std::vector<std::string> mask_fields = reader->mask_fields();
  Loader loader(
      with_stored_masks(reader),
      recoding_options(*reader, options, recoding, shorter_side_of_copies(options.transform)));
  const Instant start = Clock::now();
  loader.start(std::move(plan));
  while (!limit.is_spent(set.samples->size(), start, set.samples->held_bytes())) {
    const std::optional<Batch> batch = loader.next();
    if (!batch) break;
    const Sample& sample = batch->samples[0];
    if (sample.decoded.attachment.empty()) continue;
    Record record{.image = as_bytes(sample.decoded.attachment), .label = batch->labels[0]};
    if (recoding == Recoding::pixels)
      record.coding = Record::Planes{options.transform.width, options.transform.height};
    if (recoding == Recoding::keep && sample.decoded.width > 0)
      record.coding = Record::Planes{sample.decoded.width, sample.decoded.height};
    if (const auto& shape = sample.decoded.array.shape)
      record.coding = Record::Array{shape, reader->arrays()->are_images};
    if (mask_fields.empty()) {
      set.samples->add(reader->path(sample.unit), std::move(record));
    } else if (auto mask = mask_for_copy(sample, mask_fields, recoding, options.limits)) {
      set.add_with_mask(reader->path(sample.unit), std::move(record), std::move(*mask));
    }
  }
  if (set.samples->size() == 0)
    throw UsageError(reader->path(0) + ": neither this nor any other sample can be loaded");
  set.seconds_per_image = ratio(seconds_since(start), set.samples->size());
  return set;
}

SampleSet synthesise(SyntheticKind kind, std::uint64_t seed, int threads, const WorkLimit& limit) {
  SampleSet set;
  const Instant start = Clock::now();
  while (!limit.is_spent(set.samples->size(), start, set.samples->held_bytes())) {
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
  Loader loader(copies.reader, recoding_options(*copies.reader,
                                                {.limits = loading.limits,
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
  while (!limit.is_spent(images, start, bytes)) {
    const std::uint64_t first = images;
    const double spent = seconds_since(start);
    const double in_time = bytes > 0 ? ratio(bytes, spent) * (limit.seconds - spent) : 0;
    const std::uint64_t round_end =
        std::min(bytes + static_cast<std::uint64_t>(std::clamp<double>(
                             std::min(static_cast<double>(bytes), in_time), 1 << 20, 32 << 20)),
                 limit.bytes);
    do {
      const Record& one = record(images++);
      bytes +=
          one.image.size() + mask_of(one).size() +
          (format == DatasetFormat::files ? row.written_overhead_bytes * (one.extras ? 2 : 1) : 0);
    } while (images < limit.samples && bytes < round_end);

    const std::size_t first_file = files.size();
    if (format == DatasetFormat::files) {
      for (std::uint64_t i = first; i < images; ++i)
        files.add(folder + "/", fmt::format("{}.jpg", i), record(i).label);
      parallel_for(images - first, threads, [&](std::size_t i) {
        const std::string path = files.path(first + i);
        std::vector<std::uint8_t> room;
        write_new_file(path, set.content_of_copy(first + i, room));
        if (const Bytes mask = mask_of(record(first + i)); !mask.empty())
          write_new_file(path_of_mask(path), mask);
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
    copies.reader = reader_of_files(files, set);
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

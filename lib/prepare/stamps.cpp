#include "prepare/stamps.h"

#include <fmt/format.h>

#include "feedbench/core/parallel.h"
#include "feedbench/core/random.h"
#include "feedbench/readers/groups.h"
#include "feedbench/readers/scan.h"

namespace feedbench {
namespace {

// Enough of a shard to show that other keys have been chosen.
constexpr std::size_t kStampedRecords = 64;

std::uint64_t hash_record(std::uint64_t hash, const Record& record, bool with_label) {
  hash = mix_seed(mix_seed(hash, record.image.size()), with_label ? record.label : 0);
  if (!record.extras) return hash;
  for (const SampleField& field : record.extras->fields) {
    for (const auto& [name, content] : field.as_files())
      hash = hash_text(hash_text(hash, name), content);
  }
  return hash;
}

std::uint64_t hash_first_records(const Reader& reader, const Store& store) {
  std::uint64_t hash = 0;
  std::size_t seen = 0;
  const auto add = [&](const Record& record) {
    if (seen++ < kStampedRecords) hash = hash_record(hash, record, true);
  };
  const auto add_all = [&](std::span<const Record> records, std::uint64_t /*read_bytes*/) {
    std::ranges::for_each(records, add);
    return seen < kStampedRecords;
  };
  scan_unit(reader, store, 0, add_all, [&](const Gap&) { add({}); });
  return hash;
}

}  // namespace

std::string recipe_of(const Dataset& source, const PrepareOptions& options) {
  std::uint64_t hash = 0;
  const std::span<const Unit> units = source.reader->units();
  for (std::size_t i = 0; i < units.size(); ++i)
    hash = mix_seed(hash_text(hash, source.reader->key(i, units[i].offset)), units[i].size);
  const Transform& transform = options.loader.transform;
  const std::string size =
      options.shorter_side > 0
          ? fmt::format("shorter {} upright={}", options.shorter_side, transform.upright)
      : options.resize ? fmt::format("{}x{} {} upright={}", transform.width, transform.height,
                                     name_of(transform.fit), transform.upright)
                       : "original";
  const SampleGroups* groups = source.reader->groups();
  const std::string frames =
      groups == nullptr
          ? ""
          : fmt::format("frame step {} clip {} keyframes {}\n", groups->facts().frame_step,
                        groups->facts().clip, options.keyframe_interval);
  return fmt::format(
      "feedbench prepared 1\nsource {:016x}\nformat {}\nsize {}\nshards {} shuffle={} "
      "seed={}\n{}{}{}{}",
      hash, name_of(options.format), size, options.shard_bytes, options.shuffle, options.seed,
      transform.bits != Transform().bits ? fmt::format("bits {}\n", transform.bits) : "",
      options.drop_fields ? "without fields\n" : "", frames,
      transform.crop_share < 1 ? fmt::format("crop share {}\n", transform.crop_share) : "");
}

std::vector<std::uint64_t> stamps_of(const ConversionJob& job) {
  const std::shared_ptr<const Store> store = store_of(job.reader);
  const std::span<const Unit> units = job.reader.units();
  const std::uint64_t keys =
      job.has_file_per_sample() || units.empty() ? 0 : hash_first_records(job.reader, *store);
  // A list of resized files' labels is written anew each time.
  const bool labels_are_stored = job.options.format != DatasetFormat::files;
  std::vector<std::uint64_t> stamps(units.size());
  parallel_for(units.size(), waiting_threads(), [&](std::size_t unit) {
    const EntryStatus status = store->status(job.reader.path(unit));
    stamps[unit] = mix_seed(mix_seed(keys, status.size_bytes), status.version);
    if (!job.has_file_per_sample()) return;
    std::vector<Record> records;
    job.reader.unpack(unit, {}, records);
    stamps[unit] = hash_record(stamps[unit], records.at(0), labels_are_stored);
  });
  return stamps;
}

}  // namespace feedbench

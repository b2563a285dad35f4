#include <algorithm>
#include <filesystem>

#include "feedbench/decode/image_header.h"
#include "feedbench/readers/file_names.h"
#include "feedbench/readers/groups.h"
#include "feedbench/readers/image_file_reader.h"
#include "feedbench/readers/scan.h"
#include "feedbench/suite/workloads.h"
#include "suite/workloads/twin.h"

namespace feedbench {
namespace {

constexpr WorkLimit kGlanceLimit{128, 0.5, 32 << 20};
constexpr std::size_t kMostGlancedShards = 2;

// Opaque if it is no image.
SampleKind kind_of(const Record& record, const Limits& limits) {
  SampleKind kind{.bytes = static_cast<double>(record.image.size())};
  if (const Record::Planes* planes = record.planes())
    return {1,
            kind.bytes,
            0,
            "pixels",
            planes->width,
            planes->height,
            kind.bytes < 3.0 * planes->width * planes->height ? 1 : 3};
  if (const Record::Array* array = record.array()) {
    const std::optional<PixelLayout> layout =
        array->is_image ? pixel_layout_of(*array->shape) : std::nullopt;
    return layout ? SampleKind{1,
                               kind.bytes,
                               0,
                               "pixels",
                               layout->width,
                               layout->height,
                               layout->channels}
                  : kind;
  }
  try {
    const ImageHeader header = inspect_image(record.image, limits);
    kind = {1,
            kind.bytes,
            0,
            std::string(name_of(header.format)),
            header.width,
            header.height,
            std::clamp(header.channels, 1, 4)};
    kind.progressive = header.progressive, kind.lossless = header.lossless;
    if (header.format != ImageFormat::jpeg) return kind;
    kind.chroma_step_x = std::clamp(header.chroma_step_x, 1, 4);
    kind.chroma_step_y = std::clamp(header.chroma_step_y, 1, 2);
    return kind;
  } catch (const Error&) {
    return kind;  // The passes name bad samples.
  }
}

bool starts_as_gzip(const Reader& reader) {
  Buffer head;
  Read read{.path = reader.path(0), .size = 2, .buffer = &head};
  store_of(reader)->read(read);
  return as_text(head.bytes()) == "\x1F\x8B";
}

}  // namespace

WorkloadData describe_data(const Reader& reader, DatasetFormat format, const MemoryReader& few,
                           const Limits& limits) {
  const std::span<const Unit> units = reader.units();
  WorkloadData data{.samples = total_records(units).value_or(0),
                    .container = std::string(name_of(format))};
  if (const SampleGroups* groups = reader.groups()) {
    const GroupFacts& facts = groups->facts();
    double bytes = 0;
    for (const Unit& unit : units) bytes += static_cast<double>(unit.size);
    const double height = std::max(std::round(std::sqrt(facts.mean_pixels * 9 / 16)), 1.0);
    data.sizes = {{1, std::max(std::round(ratio(bytes, facts.frames)), 1.0), 0,
                   std::string(name_of(ImageFormat::video)),
                   static_cast<int>(std::max(facts.mean_pixels / height, 1.0)),
                   static_cast<int>(height)}};
    data.keyframe_interval = std::max(facts.keyframe_interval, 1.0);
    data.frame_step = static_cast<int>(facts.frame_step), data.clip = static_cast<int>(facts.clip);
    return data;
  }
  std::vector<SampleKind> kinds(few.size());
  for (std::size_t i = 0; i < few.size(); ++i) kinds[i] = kind_of(few.record(i), limits);
  if (!std::ranges::all_of(kinds, &SampleKind::is_opaque))
    std::erase_if(kinds, [](const SampleKind& kind) { return kind.is_opaque(); });
  data.sizes = summarise_samples(kinds);
  data.indexed = units[0].kind != Unit::Kind::stream;
  data.gzip = !data.indexed && starts_as_gzip(reader);
  return data;
}

std::vector<SampleKind> summarise_delivered(std::vector<SampleKind> delivered,
                                            const std::vector<SampleKind>& surveyed) {
  const auto is_decoded = [](const SampleKind& one) { return one.width > 0; };
  if (std::ranges::any_of(delivered, is_decoded)) std::erase_if(delivered, std::not_fn(is_decoded));
  for (SampleKind& one : delivered) {
    SampleKind kind = std::ranges::min(surveyed, {}, [&](const SampleKind& other) {
      return std::pair(other.codec != one.codec, std::abs(std::log(other.bytes / one.bytes)));
    });
    kind.bytes = one.bytes;
    if (is_decoded(one) && !kind.is_opaque()) kind.width = one.width, kind.height = one.height;
    if (is_decoded(one) && !kind.is_opaque() && one.codec != name_of(ImageFormat::unknown))
      kind.codec = one.codec;
    one = kind;
  }
  return summarise_samples(delivered);
}

std::optional<WorkloadData> describe_files_in(const std::vector<std::string>& folders) {
  namespace fs = std::filesystem;
  FileTable images;
  std::vector<std::string> shards;
  for (const std::string& folder : folders) {
    std::error_code error;
    std::size_t entries = 0;
    for (fs::directory_iterator entry(folder, error);
         !error && entry != end(entry) &&
         ++entries <= 2 * kGlanceLimit.samples / folders.size() + 4;
         entry.increment(error)) {
      const std::string name = entry->path().filename();
      if (is_litter(name)) continue;
      if (has_image_extension(name)) images.add(folder + "/", name);
      if (has_shard_name(name) && !name.ends_with(".idx")) shards.push_back(entry->path());
    }
  }
  try {
    Dataset data;
    if (images.size() > 0) {
      data.reader = std::make_shared<ImageFileReader>(std::move(images));
    } else if (!shards.empty()) {
      shards.resize(std::min(shards.size(), kMostGlancedShards));
      data = open_dataset(shards, {.builds_indexes = false});
    } else {
      return std::nullopt;
    }
    const LoaderOptions loading{.depth = 8, .read_ahead_bytes = 4 << 20, .skip_bad_samples = true};
    const SampleSet few = data.reader->groups() != nullptr
                              ? SampleSet()
                              : gather(data.reader, make_plan(data.reader->units()), loading,
                                       Recoding::keep, kGlanceLimit);
    WorkloadData found = describe_data(*data.reader, data.format, *few.samples, {});
    std::error_code error;
    if (const auto bytes = data.files > 0 ? fs::file_size(shards[0], error) : 0; !error)
      found.samples_per_file = std::max(std::round(ratio(bytes, found.mean_bytes())), 1.0);
    return found;
  } catch (const Error&) {
    return std::nullopt;
  }
}

}  // namespace feedbench

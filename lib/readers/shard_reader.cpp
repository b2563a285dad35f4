#include "feedbench/readers/shard_reader.h"

#include <fmt/format.h>

#include <algorithm>
#include <cerrno>
#include <set>

#include "feedbench/core/image_format.h"
#include "feedbench/core/npy.h"
#include "feedbench/core/text.h"
#include "feedbench/readers/masks.h"
#include "feedbench/readers/scan.h"

namespace feedbench {

namespace {

bool is_npy_picture(Bytes file) {
  try {
    return starts_as_npy(file) && pixel_layout_of(parse_npy_header(file).shape);
  } catch (const Error&) {
    return false;
  }
}

// The fields of the first samples that hold an image or an array.
std::vector<std::string> fields_with_pictures(const Reader& reader, const Store& store) {
  constexpr std::size_t kUnitsTried = 4;
  std::set<std::string> names;
  bool has_samples = false;
  const auto look_at = [&](std::span<const Record> records, std::uint64_t /*read_bytes*/) {
    for (const Record& record : records) {
      if (!record.extras) continue;
      has_samples = true;
      for (const SampleField& field : record.extras->fields) {
        const auto* texts = std::get_if<SampleField::Texts>(&field.values);
        const Bytes bytes =
            texts != nullptr && texts->size() == 1 ? as_bytes(texts->front()) : Bytes();
        if (!field.is_text && (sniff_image(bytes) != ImageFormat::unknown || is_npy_picture(bytes)))
          names.insert(field.name);
      }
    }
    return !has_samples;
  };
  for (std::size_t unit = 0; !has_samples && unit < std::min(reader.units().size(), kUnitsTried);
       ++unit) {
    try {
      scan_unit(reader, store, unit, look_at);
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): loading will report it.
    }
  }
  return {names.begin(), names.end()};
}

}  // namespace

bool ShardOptions::may_need(std::string_view field) const {
  return !needed_fields || std::ranges::any_of(*needed_fields, [&](std::string_view name) {
    return std::ranges::count(feedbench::split(name, ":.?"), field) > 0;
  });
}

ShardReader::ShardReader(FileTable shards, ShardOptions options)
    : shards_(std::move(shards)), options_(std::move(options)) {
  if (!options_.store) options_.store = store_of(shards_.size() > 0 ? shards_.path(0) : "");
}

Unit ShardReader::stream_unit(std::size_t file) const {
  const std::string path = shards_.path(file);
  const EntryStatus status = options_.store->status(path);
  errno = status.error;
  if (status.error != 0) throw_errno(path, "open");
  return {Unit::Kind::stream, static_cast<std::uint32_t>(file), 0, 0, status.size_bytes};
}

void ShardReader::add_gap_unit(std::size_t file, Gap gap) {
  gaps_[units_.size()] = std::move(gap);
  units_.push_back({Unit::Kind::range, static_cast<std::uint32_t>(file), 1, 0, 0});
}

const Gap* ShardReader::gap_of(std::size_t unit) const {
  const auto found = gaps_.find(unit);
  return found != gaps_.end() ? &found->second : nullptr;
}

std::vector<std::string> ShardReader::mask_fields() const {
  std::call_once(masks_->is_done, [this] {
    FieldChoice likely;  // Other columns may be large, and stay unread.
    if (const auto declared = fields_of_bytes(); declared && options_.mask_key.empty()) {
      std::ranges::copy_if(*declared, std::back_inserter(likely.names), is_named_as_mask);
      if (likely.names.empty()) return;
    }
    const auto twin = options_.opaque || units_.empty() ? nullptr : with_fields(likely);
    if (!twin) return;
    masks_->fields = choose_mask_fields(fields_with_pictures(*twin, *options_.store),
                                        options_.mask_key, path(0));
  });
  return masks_->fields;
}

void ShardWriter::add_with_extras(std::string_view key, Bytes image, std::int64_t label,
                                  const Extras& extras) {
  if (!extras.fields.empty()) {
    throw UsageError(fmt::format("{}: this format would lose its field {}; {} allows that", key,
                                 quoted_name(extras.fields[0].name),
                                 option_name("drop_fields", "--drop-fields")));
  }
  add(key, image, label);
}

std::string oversize_problem(std::uint64_t size, const Limits& limits) {
  return fmt::format("its {} bytes are past the limit of {} ({})", size, limits.max_record_bytes,
                     option_name("max_record_bytes", "--max-record-bytes"));
}

}  // namespace feedbench

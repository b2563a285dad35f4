#include "loader/field_selection.h"

#include <fmt/format.h>

#include <set>

#include "feedbench/core/text.h"
#include "feedbench/readers/boxes.h"
#include "feedbench/readers/scan.h"

namespace feedbench {
namespace {

constexpr std::string_view kStoredPrefix = "stored:";
// So much is looked at before a name is taken for a mistake.
constexpr std::size_t kUnitsSearched = 32;
constexpr std::uint64_t kBytesSearchedInUnit = 1 << 20;

// Of samples from all over the data, until all that are `sought` are among them.
std::set<std::string> names_of_fields(const Reader& reader, const std::set<std::string>& sought) {
  std::set<std::string> names;
  const std::shared_ptr<const Store> store = store_of(reader);
  const std::size_t units = reader.units().size();
  const std::size_t searched = std::min(units, kUnitsSearched);
  for (std::size_t i = 0;
       i < searched && !std::includes(names.begin(), names.end(), sought.begin(), sought.end());
       ++i) {
    bool has_samples = false;
    const auto collect = [&](std::span<const Record> records, std::uint64_t read_bytes) {
      for (const Record& record : records) {
        if (!record.extras) continue;
        has_samples = true;
        for (const SampleField& field : record.extras->fields) names.insert(field.name);
      }
      return !has_samples || read_bytes < kBytesSearchedInUnit;
    };
    try {
      scan_unit(reader, *store, i * units / searched, collect);
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): loading will report it.
    }
  }
  return names;
}

}  // namespace

FieldSelection::Wanted::Wanted(const std::string& given)
    : name(given), may_be_rare(given.ends_with('?')) {
  if (may_be_rare) name.pop_back();
  if (name == kIndexField || name == kKeyField || name == kRepeatField) {
    source = name == kIndexField ? Source::index : name == kKeyField ? Source::key : Source::repeat;
    return;
  }
  if (name == kBoxesField) source = Source::boxes;
  stored_name = name.substr(name.starts_with(kStoredPrefix) ? kStoredPrefix.size() : 0);
  if (stored_name.empty()) throw UsageError("a field needs a name");
}

FieldSelection::FieldSelection(const std::shared_ptr<const Reader>& reader,
                               const LoaderOptions& options)
    : reader_(reader), transform_(options.transform) {
  FieldChoice choice;
  for (const std::string& given : options.fields) {
    Wanted& wanted = wanted_.emplace_back(given);
    // Without masks, it may still be the name of a column.
    if (auto names = wanted.name == kMaskField ? reader->mask_fields() : std::vector<std::string>();
        !names.empty()) {
      choice.names.insert(choice.names.end(), names.begin(), names.end());
      mask_.emplace(std::move(names), wanted.may_be_rare, options);
      wanted.source = Source::mask;
      wanted.stored_name.clear();
    }
    if (wanted.source == Source::boxes && std::ranges::any_of(transform_.steps, &Step::warps))
      throw UsageError("boxes cannot follow RandAugment or TrivialAugment, which shear and rotate");
    if (!wanted.stored_name.empty()) choice.names.push_back(wanted.stored_name);
  }
  if (choice.names.empty()) return;
  if (auto twin = reader->with_fields(choice))  // It must not outlive the original.
    reader_ = {twin.release(), [reader](const Reader* twin_reader) { delete twin_reader; }};
  require_stored_fields(*reader);
}

void FieldSelection::require_stored_fields(const Reader& plain) const {
  std::set<std::string> sought;
  for (const Wanted& wanted : wanted_) {
    if (!wanted.stored_name.empty() && !wanted.may_be_rare) sought.insert(wanted.stored_name);
  }
  const std::set<std::string> found = names_of_fields(*reader_, sought);
  for (const std::string& name : sought) {
    if (found.contains(name) || plain.units().empty()) continue;
    const std::unique_ptr<const Reader> whole = plain.with_fields({});
    std::set<std::string> known = names_of_fields(whole ? *whole : plain, {name});
    known.insert({std::string(kIndexField), std::string(kKeyField), std::string(kRepeatField)});
    if (name == kMaskField) {
      throw UsageError(fmt::format(
          "{}: no masks were found. {} says where they lie, and {} which field holds them; the "
          "samples have {}.",
          plain.path(0), option_name("masks", "--masks"), option_name("mask_key", "--mask-key"),
          quoted_names({known.begin(), known.end()}, 24)));
    }
    throw UsageError(fmt::format(
        "{}: the samples that were looked at have no field {}. They have {}. If only a few have "
        "it, ask for {}.",
        plain.path(0), quoted_name(name), quoted_names({known.begin(), known.end()}, 24),
        quoted_name(name + "?")));
  }
}

bool FieldSelection::needs_numbers() const {
  return first_index_.empty() &&
         std::any_of(wanted_.begin(), wanted_.end(),
                     [](const Wanted& wanted) { return wanted.source == Source::index; });
}

void FieldSelection::number_samples(std::span<const Unit> counted) {
  std::uint64_t next = 0;
  for (const Unit& unit : counted) first_index_.push_back(std::exchange(next, next + unit.records));
}

SampleField FieldSelection::boxes_in_pixels(const SampleField& stored,
                                            const Decoded& decoded) const {
  const std::optional<SampleField::Floats> fractions = as_boxes(stored);
  if (!fractions) {
    throw Error(fmt::format(
        "its boxes are not a class and x1, y1, x2, y2 in fractions of the image; the field "
        "\"{}{}\" gives them as they are",
        kStoredPrefix, kBoxesField));
  }
  SampleField::Floats boxes = moved_boxes(*fractions, decoded.frame);
  const bool is_told = decoded.output_width > 0;
  const auto width = static_cast<float>(is_told ? decoded.output_width : transform_.width);
  const auto height = static_cast<float>(is_told ? decoded.output_height : transform_.height);
  for (std::size_t i = 0; i < boxes.size(); i += kFloatsPerBox) {
    boxes[i + 1] *= width, boxes[i + 2] *= height;
    boxes[i + 3] *= width, boxes[i + 4] *= height;
  }
  return {.values = std::move(boxes), .is_list = true};
}

std::optional<SampleField> FieldSelection::value_of(const Wanted& wanted, const Entry& entry,
                                                    const Sample& sample) const {
  const auto number = [](std::uint64_t value) {
    return SampleField{.values = SampleField::Integers{static_cast<std::int64_t>(value)}};
  };
  if (wanted.source == Source::index)
    return number(first_index_[sample.unit] + entry.place_in_unit);
  if (wanted.source == Source::repeat) return number(entry.is_repeat ? 1 : 0);
  if (wanted.source == Source::key)
    return SampleField{.values = SampleField::Texts{reader_->key(sample.unit, sample.offset)},
                       .is_text = true};
  const SampleField* stored = sample.extras ? sample.extras->find(wanted.stored_name) : nullptr;
  if (stored == nullptr) return std::nullopt;
  return wanted.source == Source::boxes ? boxes_in_pixels(*stored, sample.decoded) : *stored;
}

void FieldSelection::select(const Entry& entry, Sample& sample,
                            std::span<std::int64_t> mask_slot) const {
  auto extras = std::make_shared<Extras>();
  for (const Wanted& wanted : wanted_) {
    std::optional<SampleField> field = mask_ && wanted.source == Source::mask
                                           ? mask_->follow(sample, mask_slot)
                                           : value_of(wanted, entry, sample);
    if (field) extras->fields.emplace_back(std::move(*field)).name = wanted.name;
  }
  sample.extras = std::move(extras);
}

}  // namespace feedbench

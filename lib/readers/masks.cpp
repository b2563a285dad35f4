#include "feedbench/readers/masks.h"

#include <fmt/format.h>

#include <algorithm>

#include "feedbench/core/image_format.h"
#include "feedbench/core/text.h"
#include "feedbench/readers/file_names.h"
#include "readers/label_names.h"

namespace feedbench {
namespace {

std::string without_type(const std::string& field) {
  const bool has_type = has_image_extension(field) || extension_of(field) == "npy";
  return has_type ? field.substr(0, field.rfind('.')) : field;
}

std::size_t rank_as_class_ids(const std::string& field) {
  constexpr std::array kClassWords = {"mask", "labeltrainids", "segmentationclassaug",
                                      "segmentationclass", "labelids"};
  constexpr std::array kObjectWords = {"segmentationobject", "instanceids", "instance",
                                       "instances"};
  if (rank_of_name(field, kObjectWords) != kUnrankedName) return kUnrankedName - 1;
  if (const std::size_t rank = rank_of_name(field, kClassWords); rank != kUnrankedName) return rank;
  // A tar's PNG beside a JPEG has no more of a name.
  const bool is_named_so = has_mask_word(field) || lower_case(field) == "png";
  return is_named_so && rank_of_name(field, std::array{"depth"}) == kUnrankedName
             ? kClassWords.size()
             : kUnrankedName;
}

}  // namespace

bool is_named_as_mask(const std::string& field) {
  return rank_as_class_ids(field) != kUnrankedName;
}

std::vector<std::string> choose_mask_fields(const std::vector<std::string>& names,
                                            const std::string& key, const std::string& path) {
  const auto best = std::ranges::min_element(names, {}, rank_as_class_ids);
  if (key.empty() && (best == names.end() || !is_named_as_mask(*best))) return {};
  const std::string chosen = lower_case(key.empty() ? without_type(*best) : key);
  std::vector<std::string> fields = names;
  std::erase_if(fields, [&](const std::string& name) {
    return lower_case(name) != chosen && lower_case(without_type(name)) != chosen;
  });
  if (fields.empty()) {
    throw UsageError(fmt::format("{}: {} {} matches no second image of the samples{}", path,
                                 option_name("mask_key", "--mask-key"), quoted_name(key),
                                 names.empty() ? "" : "; they have " + quoted_names(names)));
  }
  return fields;
}

const SampleField* find_mask(const Extras* extras, const std::vector<std::string>& mask_fields) {
  for (const std::string& name : mask_fields) {
    const SampleField* field = extras != nullptr ? extras->find(name) : nullptr;
    const auto* files =
        field != nullptr ? std::get_if<SampleField::Texts>(&field->values) : nullptr;
    if (files != nullptr && files->size() == 1) return field;
  }
  return nullptr;
}

std::shared_ptr<const Reader> with_stored_masks(std::shared_ptr<const Reader> reader) {
  const FieldChoice masks{reader->mask_fields()};
  std::unique_ptr<const Reader> twin = masks.names.empty() ? nullptr : reader->with_fields(masks);
  if (!twin) return reader;
  return {twin.release(), [reader](const Reader* twin_reader) { delete twin_reader; }};
}

}  // namespace feedbench

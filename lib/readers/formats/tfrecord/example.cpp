#include "readers/formats/tfrecord/example.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <functional>
#include <set>

#include "feedbench/core/image_format.h"
#include "feedbench/core/text.h"
#include "feedbench/readers/file_names.h"
#include "readers/formats/protobuf.h"

namespace feedbench {
namespace {

using namespace std::string_view_literals;
using protobuf::delimited;
using protobuf::Field;
using protobuf::for_each_field;

// Field numbers of the Feature message. Every other field that matters here is 1, or 2 for a map's
// value.
constexpr std::uint64_t kBytesList = 1;
constexpr std::uint64_t kFloatList = 2;
constexpr std::uint64_t kInt64List = 3;

constexpr std::array kImageKeys = {"image/encoded"sv, "image"sv, "image_raw"sv, "img"sv, "jpg"sv};
constexpr std::array kLabelKeys = {"image/class/label"sv, "label"sv, "target"sv, "class"sv,
                                   "image/label"sv};

// Those that the writer sets.
constexpr std::string_view kImageFeature = "image/encoded";
constexpr std::string_view kLabelFeature = "image/class/label";
constexpr std::string_view kNameFeature = "image/filename";
constexpr std::string_view kFormatFeature = "image/format";

struct Feature {
  std::string_view key;
  std::uint64_t kind = 0;
  std::string_view list;  // Its values, as a message.
  Bytes bytes;            // The first, in a list of bytes.
};

template <class Each>
void for_each_message(std::string_view message, const Each& each) {
  for_each_field(message, [&](const Field& field) {
    if (field.holds_bytes(1)) each(field.bytes);
  });
}

Feature read_feature(std::string_view entry) {
  Feature feature;
  for_each_field(entry, [&](const Field& field) {
    if (field.holds_bytes(1)) feature.key = field.bytes;
    if (!field.holds_bytes(2)) return;
    for_each_field(field.bytes, [&](const Field& list) {
      if (list.type == Field::Type::delimited)
        feature.kind = list.number, feature.list = list.bytes;
    });
  });
  if (feature.kind != kBytesList) return feature;
  for_each_message(feature.list, [&](std::string_view value) {
    if (feature.bytes.data() == nullptr) feature.bytes = as_bytes(value);
  });
  return feature;
}

// Numbers may be packed or not. Throws Malformed.
SampleField field_of(const Feature& feature) {
  SampleField::Texts texts;
  SampleField::Integers integers;
  SampleField::Floats floats;
  for_each_field(feature.list, [&](Field value) {
    if (feature.kind == kBytesList) {
      texts.emplace_back(value.bytes);
    } else if (feature.kind == kFloatList) {
      for (; value.bytes.size() >= sizeof(float); value.bytes.remove_prefix(sizeof(float)))
        std::memcpy(&floats.emplace_back(), value.bytes.data(), sizeof(float));
    } else if (value.type == Field::Type::varint) {
      integers.push_back(static_cast<std::int64_t>(value.varint));
    } else {
      while (!value.bytes.empty())
        integers.push_back(static_cast<std::int64_t>(protobuf::take_varint(value.bytes)));
    }
  });
  if (feature.kind == kInt64List) return {std::string(feature.key), std::move(integers)};
  if (feature.kind == kFloatList) return {std::string(feature.key), std::move(floats)};
  return {std::string(feature.key), std::move(texts)};
}

// Its one value, if that is a whole number in any of the three types.
std::optional<std::int64_t> whole_number_of(const Feature& feature) {
  constexpr std::size_t kLongestNumber = 32;
  if (feature.list.size() > kLongestNumber) return std::nullopt;
  const SampleField field = field_of(feature);
  if (const auto* integers = std::get_if<SampleField::Integers>(&field.values))
    return integers->size() == 1 ? std::optional(integers->front()) : std::nullopt;
  const auto files = field.as_files();
  return files.size() == 1 ? parse_label(files[0].second) : std::nullopt;
}

template <class Test>
std::vector<const Feature*> select(const std::vector<Feature>& features, Test test) {
  std::vector<const Feature*> chosen;
  for (const Feature& feature : features) {
    if (test(feature)) chosen.push_back(&feature);
  }
  return chosen;
}

// The candidate with the most usual key, or the only candidate.
const Feature* pick(const std::vector<const Feature*>& candidates,
                    std::span<const std::string_view> usual_keys) {
  for (const std::string_view key : usual_keys) {
    for (const Feature* feature : candidates) {
      if (feature->key == key) return feature;
    }
  }
  return candidates.size() == 1 ? candidates[0] : nullptr;
}

std::string keys_of(const std::vector<const Feature*>& features) {
  std::vector<std::string_view> keys;
  keys.reserve(features.size());
  for (const Feature* feature : features) keys.push_back(feature->key.substr(0, 80));
  std::sort(keys.begin(), keys.end());
  const bool cut = keys.size() > 40;
  if (cut) keys.resize(40);
  return fmt::format("{}{}", fmt::join(keys, ", "), cut ? ", ..." : "");
}

bool mentions(std::string_view key, std::initializer_list<std::string_view> words) {
  const std::string lower = lower_case(key);
  return std::any_of(words.begin(), words.end(),
                     [&](std::string_view word) { return lower.find(word) != std::string::npos; });
}

// Sets the label and returns its feature, or sets the problem if it is in doubt.
const Feature* find_label(const std::vector<Feature>& features, const std::string& key,
                          Record& record) {
  auto candidates = select(features, [&](const Feature& feature) {
    // The labels of a detection set belong to its boxes, even where an image has just one.
    const bool is_named =
        !key.empty() ? feature.key == key
                     : feature.key == "y" ||
                           (mentions(feature.key, {"label", "class", "target", "category"}) &&
                            !mentions(feature.key, {"object", "num_"}));
    return is_named && whole_number_of(feature);
  });
  const auto is_integer = [](const Feature* feature) { return feature->kind == kInt64List; };
  if (std::any_of(candidates.begin(), candidates.end(), is_integer))
    std::erase_if(candidates, std::not_fn(is_integer));
  const Feature* label = pick(candidates, kLabelKeys);
  if (label != nullptr) {
    record.label = whole_number_of(*label).value_or(kNoLabel);
  } else if (!key.empty()) {
    record.defect = Defect{"the label key does not hold one whole number"};
  } else if (std::any_of(candidates.begin(), candidates.end(), is_integer)) {
    record.defect = Defect{"several features could be the label; choose with " +
                           option_name("label_key", "--label-key")};
  }
  return label;
}

std::shared_ptr<const Extras> extras_of(const std::vector<Feature>& features, const Feature* image,
                                        const Feature* label, const FieldChoice& wanted) {
  auto extras = std::make_shared<Extras>();
  for (const Feature& feature : features) {
    const bool is_key = feature.key == kNameFeature && feature.kind == kBytesList;
    if (is_key) extras->key = as_text(feature.bytes);
    const bool is_used =
        is_key || &feature == image || &feature == label || feature.key == kFormatFeature;
    if (is_used ? wanted.has_named(feature.key) : wanted.takes(feature.key))
      extras->fields.push_back(field_of(feature));
  }
  return extras;
}

// Throws Malformed.
Record record_of(Bytes payload, const std::vector<Feature>& features, const ShardOptions& options) {
  Record record;
  auto images = select(features, [&](const Feature& feature) {
    if (!options.image_key.empty())
      return feature.key == options.image_key && !feature.bytes.empty();
    return sniff_image(feature.bytes) != ImageFormat::unknown;
  });
  const auto is_mask = [&](const Feature* feature) {
    return options.mask_key.empty() ? has_mask_word(feature->key)
                                    : feature->key == options.mask_key;
  };
  if (images.size() > 1 && !std::ranges::all_of(images, is_mask)) std::erase_if(images, is_mask);
  if (const Feature* image = pick(images, kImageKeys)) {
    record.image = image->bytes;
    const Feature* label = find_label(features, options.label_key, record);
    if (options.fields) record.extras = extras_of(features, image, label, *options.fields);
  } else if (options.opaque) {
    record.image = payload;
  } else if (features.empty()) {
    return Record::bad({}, "the record is not a tf.train.Example");
  } else {
    record.defect = Defect{images.empty() ? "the record holds no encoded image"
                                          : "the record holds several images; choose with " +
                                                option_name("image_key", "--image-key")};
  }
  if (record.defect) {
    record.defect->reason +=
        " (keys: " + keys_of(select(features, [](const Feature&) { return true; })) + ")";
  }
  return record;
}

std::string serialise_feature(std::string_view name, std::uint64_t kind, std::string_view list) {
  return delimited(1, delimited(1, name) + delimited(2, delimited(kind, list)));
}

std::string serialise_field(std::string_view name, const SampleField& field) {
  std::string list;
  if (const auto* doubles = std::get_if<SampleField::Doubles>(&field.values))
    return serialise_field(name, {"", SampleField::Floats(doubles->begin(), doubles->end())});
  if (const auto* floats = std::get_if<SampleField::Floats>(&field.values)) {
    list.assign(reinterpret_cast<const char*>(floats->data()), floats->size() * sizeof(float));
    return serialise_feature(name, kFloatList, delimited(1, list));
  }
  if (const auto* integers = std::get_if<SampleField::Integers>(&field.values)) {
    for (const std::int64_t number : *integers)
      list += protobuf::varint(static_cast<std::uint64_t>(number));
    return serialise_feature(name, kInt64List, delimited(1, list));
  }
  for (const std::string& text : std::get<SampleField::Texts>(field.values))
    list += delimited(1, text);
  return serialise_feature(name, kBytesList, list);
}

}  // namespace

Record parse_example(Bytes payload, const ShardOptions& options) {
  std::vector<Feature> features;
  features.reserve(16);
  try {
    for_each_message(as_text(payload), [&](std::string_view map) {
      for_each_message(map, [&](std::string_view entry) {
        if (features.size() < 4096) features.push_back(read_feature(entry));
      });
    });
    return record_of(payload, features, options);
  } catch (const protobuf::Malformed&) {
    return record_of(payload, {}, options);
  }
}

std::string serialise_example(std::string_view key, Bytes image, std::int64_t label,
                              const std::vector<SampleField>& fields) {
  const auto bytes_feature = [](std::string_view name, std::string_view value) {
    return serialise_feature(name, kBytesList, delimited(1, value));
  };
  std::string features = serialise_field(kLabelFeature, {"", SampleField::Integers{label}}) +
                         bytes_feature(kImageFeature, as_text(image)) +
                         bytes_feature(kNameFeature, key) +
                         bytes_feature(kFormatFeature, name_of(sniff_image(image)));
  std::set<std::string> taken = {std::string(kLabelFeature), std::string(kImageFeature),
                                 std::string(kNameFeature), std::string(kFormatFeature)};
  for (const SampleField& field : fields) {
    std::string name = field.name;
    while (!taken.insert(name).second) name.insert(0, "source/");
    features += serialise_field(name, field);
  }
  return delimited(1, features);
}

}  // namespace feedbench

#include "readers/formats/tfrecord/example.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>

#include "feedbench/core/image_format.h"
#include "feedbench/core/text.h"
#include "readers/formats/tfrecord/protobuf.h"

namespace feedbench {
namespace {

using namespace std::string_view_literals;
using protobuf::delimited;
using protobuf::Field;
using protobuf::for_each_field;

// Field numbers of the Feature message. Every other field that matters here is 1, or 2 for a map's
// value.
constexpr std::uint64_t kBytesList = 1;
constexpr std::uint64_t kInt64List = 3;

constexpr std::array kImageKeys = {"image/encoded"sv, "image"sv, "image_raw"sv, "img"sv, "jpg"sv};
constexpr std::array kLabelKeys = {"image/class/label"sv, "label"sv, "target"sv, "class"sv,
                                   "image/label"sv};

struct Feature {
  std::string_view key;
  std::uint64_t kind = 0;
  std::size_t values = 0;
  Bytes bytes;  // The first value, of either kind.
  std::int64_t number = 0;
};

template <class Each>
void for_each_message(std::string_view message, const Each& each) {
  for_each_field(message, [&](const Field& field) {
    if (field.holds_bytes(1)) each(field.bytes);
  });
}

void read_values(const Field& list, Feature& feature) {
  feature.kind = list.number;
  const auto add_number = [&](std::uint64_t number) {
    if (feature.values++ == 0) feature.number = static_cast<std::int64_t>(number);
  };
  for_each_field(list.bytes, [&](Field value) {
    if (feature.kind == kBytesList && value.holds_bytes(1)) {
      if (feature.values++ == 0) feature.bytes = as_bytes(value.bytes);
    } else if (feature.kind == kInt64List && value.holds_bytes(1)) {
      while (!value.bytes.empty() && feature.values < 2)
        add_number(protobuf::take_varint(value.bytes));
    } else if (feature.kind == kInt64List && value.number == 1 &&
               value.type == Field::Type::varint) {
      add_number(value.varint);
    }
  });
}

Feature read_feature(std::string_view entry) {
  Feature feature;
  for_each_field(entry, [&](const Field& field) {
    if (field.holds_bytes(1)) feature.key = field.bytes;
    if (!field.holds_bytes(2)) return;
    for_each_field(field.bytes, [&](const Field& list) {
      if (list.holds_bytes(kBytesList) || list.holds_bytes(kInt64List)) read_values(list, feature);
    });
  });
  return feature;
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

// Sets the label, or the problem if it is in doubt.
void find_label(const std::vector<Feature>& features, const std::string& key, Record& record) {
  const auto candidates = select(features, [&](const Feature& feature) {
    if (feature.kind != kInt64List || feature.values != 1) return false;
    if (!key.empty()) return feature.key == key;
    // The labels of a detection set belong to its boxes, even where an image has just one.
    return feature.key == "y" || (mentions(feature.key, {"label", "class", "target", "category"}) &&
                                  !mentions(feature.key, {"object", "num_"}));
  });
  if (const Feature* label = pick(candidates, kLabelKeys)) {
    record.label = label->number;
  } else if (!key.empty()) {
    record.problem = "the label key does not hold one integer";
  } else if (!candidates.empty()) {
    record.problem = "several features could be the label; choose with " +
                     option_name("label_key", "--label-key");
  }
}

}  // namespace

Record parse_example(Bytes payload, const ShardOptions& options) {
  Record record;
  std::vector<Feature> features;
  features.reserve(16);
  try {
    for_each_message(as_text(payload), [&](std::string_view map) {
      for_each_message(map, [&](std::string_view entry) {
        if (features.size() < 4096) features.push_back(read_feature(entry));
      });
    });
  } catch (const protobuf::Malformed&) {
    features.clear();
  }

  const auto images = select(features, [&](const Feature& feature) {
    if (!options.image_key.empty())
      return feature.key == options.image_key && !feature.bytes.empty();
    return sniff_image(feature.bytes) != ImageFormat::unknown;
  });
  if (const Feature* image = pick(images, kImageKeys)) {
    record.image = image->bytes;
    find_label(features, options.label_key, record);
  } else if (options.opaque) {
    record.image = payload;
  } else if (features.empty()) {
    return Record::bad({}, "the record is not a tf.train.Example");
  } else {
    record.problem = images.empty() ? "the record holds no encoded image"
                                    : "the record holds several images; choose with " +
                                          option_name("image_key", "--image-key");
  }
  if (!record.problem.empty()) {
    record.problem +=
        " (keys: " + keys_of(select(features, [](const Feature&) { return true; })) + ")";
  }
  return record;
}

std::string serialise_example(std::string_view key, Bytes image, std::int64_t label) {
  const auto feature = [](std::string_view name, std::uint64_t kind, std::string_view value) {
    return delimited(1, delimited(1, name) + delimited(2, delimited(kind, delimited(1, value))));
  };
  return delimited(1, feature("image/class/label", kInt64List,
                              protobuf::varint(static_cast<std::uint64_t>(label))) +
                          feature("image/encoded", kBytesList, as_text(image)) +
                          feature("image/filename", kBytesList, key) +
                          feature("image/format", kBytesList, name_of(sniff_image(image))));
}

}  // namespace feedbench

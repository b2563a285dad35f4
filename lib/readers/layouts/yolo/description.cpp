#include "readers/layouts/yolo/description.h"

#include <yaml-cpp/yaml.h>

#include "feedbench/core/error.h"
#include "feedbench/core/text.h"

namespace feedbench {
namespace {

constexpr std::size_t kMostClasses = 1 << 20;

std::vector<std::string> texts_of(const YAML::Node& node) {
  if (node.IsSequence()) return node.as<std::vector<std::string>>();
  return node.IsScalar() && !node.Scalar().empty() ? std::vector{node.Scalar()}
                                                   : std::vector<std::string>();
}

std::vector<std::string> class_names_of(const YAML::Node& names, std::size_t count) {
  if (names.IsDefined() && names.IsSequence()) return texts_of(names);
  std::vector<std::string> all;
  const auto grow_to = [&](std::size_t size) {
    if (size > kMostClasses) throw UsageError("it has too many classes");
    while (all.size() < size) all.push_back(std::to_string(all.size()));
  };
  grow_to(count);
  if (!names.IsDefined() || !names.IsMap()) return all;
  for (const auto& entry : names) {
    const std::size_t number = entry.first.as<std::uint32_t>();
    grow_to(number + 1);
    all[number] = entry.second.as<std::string>();
  }
  return all;
}

bool is_split_key(const std::string& key) {
  return key == "train" || key == "val" || key == "valid" || key == "validation" || key == "test" ||
         key == "minival";
}

}  // namespace

YoloDescription YoloDescription::parse(const std::string& text, const std::string& asked_split) {
  YoloDescription found;
  try {
    const YAML::Node root = YAML::Load(with_line_feeds(to_utf8(text)));
    if (!root.IsMap() || (!root["names"] && !root["nc"]))
      throw UsageError("it is not a YOLO set's YAML, which has 'train' and 'names'");
    YAML::Node settings(YAML::NodeType::Map);
    for (const auto& entry : root) {
      const auto key = entry.first.as<std::string>();
      if (key == "path") {
        found.path = entry.second.IsScalar() ? entry.second.Scalar() : "";
      } else if (is_split_key(key) || key == asked_split) {
        if (auto entries = texts_of(entry.second); !entries.empty())
          found.splits.push_back({key, std::move(entries)});
      } else if (key != "download" && key != "names") {
        settings[key] = entry.second;
      }
    }
    if (found.splits.empty()) throw UsageError("it names no images: 'train' is missing or empty");
    found.names = class_names_of(root["names"], root["nc"].as<std::size_t>(0));
    found.labels.classes = found.names.size();
    if (root["kpt_shape"]) {
      found.labels.keypoints = root["kpt_shape"][0].as<std::uint16_t>();
      found.labels.keypoint_numbers = root["kpt_shape"][1].as<int>() == 3 ? 3 : 2;
    }
    // In quotes, or Python would take a class "no" for False.
    YAML::Emitter names;
    names << YAML::BeginSeq;
    for (const std::string& name : found.names) names << YAML::DoubleQuoted << name;
    names << YAML::EndSeq;
    found.settings = (settings.size() > 0 ? YAML::Dump(settings) + "\n" : "") + "names:\n" +
                     names.c_str() + "\n";
  } catch (const YAML::Exception& error) {
    throw UsageError(std::string("it cannot be read as a YOLO set's YAML: ") + error.what());
  }
  return found;
}

std::string YoloDescription::settings_with(const std::vector<Split>& kept) const {
  YAML::Node node(YAML::NodeType::Map);
  for (const Split& split : kept) node[split.name] = split.entries;
  return kept.empty() ? settings : settings + YAML::Dump(node) + "\n";
}

}  // namespace feedbench

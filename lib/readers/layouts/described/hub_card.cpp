#include "readers/layouts/described/hub_card.h"

#include <fmt/format.h>
#include <yaml-cpp/yaml.h>

#include "feedbench/core/image_format.h"
#include "feedbench/core/text.h"
#include "feedbench/readers/file_names.h"
#include "readers/patterns.h"
#include "readers/splits.h"

namespace feedbench {
namespace {

constexpr std::uint64_t kLargestCardBytes = 16 << 20;

struct HubConfig {
  std::string name;
  bool is_default = false;
  std::string folder;
  std::vector<std::pair<std::string, std::vector<std::string>>> splits;  // With their patterns.
};

std::vector<std::string> patterns_in(const YAML::Node& node) {
  return node.IsSequence() ? node.as<std::vector<std::string>>()
                           : std::vector{node.as<std::string>()};
}

HubConfig config_in(const YAML::Node& node) {
  HubConfig config{node["config_name"].as<std::string>(), node["default"].as<bool>(false),
                   with_slash(node["data_dir"].as<std::string>(""))};
  const YAML::Node files = node["data_files"];
  if (!files || files.IsNull()) return config;
  if (files.IsMap()) {
    for (const auto& split : files)
      config.splits.emplace_back(split.first.as<std::string>(), patterns_in(split.second));
  } else if (files.IsSequence() && files.size() > 0 && files[0].IsMap()) {
    for (const auto& split : files)
      config.splits.emplace_back(split["split"].as<std::string>(), patterns_in(split["path"]));
  } else {
    config.splits.emplace_back("train", patterns_in(files));
  }
  return config;
}

// They stand in YAML between two lines of three dashes, at the top.
std::vector<HubConfig> configs_in(const std::string& path, const std::string& text) {
  const std::size_t end = text.find("\n---");
  if (!text.starts_with("---") || end == std::string::npos || text.find("\nconfigs:") > end)
    return {};
  std::vector<HubConfig> configs;
  try {
    for (const YAML::Node& node : YAML::Load(text.substr(0, end))["configs"]) {
      if (node.IsMap()) configs.push_back(config_in(node));
    }
  } catch (const YAML::Exception& error) {
    throw UsageError(fmt::format("{}: its configurations cannot be read: {}", path, error.what()));
  }
  return configs;
}

const HubConfig& chosen_config(const std::string& path, const std::vector<HubConfig>& configs,
                               const std::string& wanted) {
  std::vector<std::string> names;
  for (const HubConfig& config : configs) {
    if (wanted.empty() ? configs.size() == 1 || config.is_default || config.name == "default"
                       : config.name == wanted)
      return config;
    names.push_back(config.name);
  }
  throw UsageError(fmt::format("{}: its configurations are {}: choose one with {}", path,
                               quoted_names(names, 40), option_name("config", "--config")));
}

// A pattern for all in a folder, or for its images, stands for that folder, whose layout then
// counts.
void add_matches(const Store& store, const std::string& pattern, std::vector<std::string>& paths) {
  const std::string folder = pattern.substr(0, pattern.rfind('/', pattern.find('*')) + 1);
  const std::string rest = pattern.substr(folder.size());
  const std::string name = rest.substr(rest.rfind('/') + 1);
  if (rest.starts_with('*') &&
      (name.ends_with('*') ? rest.find_first_not_of("*/") == std::string::npos
                           : has_image_extension(name) || rest.starts_with("**/*.")))
    return paths.push_back(folder);
  for (std::string& path : expand_pattern(store, pattern)) paths.push_back(std::move(path));
}

}  // namespace

std::optional<Declaration> declared_by_hub_card(const std::string& root, const ListedFolder& top,
                                                const FolderPlace& place, Findings& findings) {
  if (!top.has("README.md") || !place.split.empty()) return std::nullopt;
  const std::string path = root + "README.md";
  const auto text = read_whole(findings.store, path, kLargestCardBytes);
  const std::vector<HubConfig> configs =
      configs_in(path, with_line_feeds(to_utf8(text.value_or(""))));
  if (configs.empty()) return std::nullopt;
  const HubConfig& config = chosen_config(path, configs, findings.options.config);
  findings.has_taken_config = true;
  if (configs.size() > 1 && findings.options.config.empty()) {
    findings.note(fmt::format("The default configuration {} is read; {} chooses another.",
                              quoted_name(config.name), option_name("config", "--config")));
  }
  if (config.splits.empty())
    return config.folder.empty() ? std::nullopt
                                 : std::optional(Declaration{.paths = {root + config.folder}});

  std::vector<std::string> names;
  for (const auto& split : config.splits) names.push_back(split.first);
  const std::string wanted = findings.wanted_split();
  auto chosen = std::find(names.begin(), names.end(), wanted);
  if (chosen == names.end())
    chosen = std::find_if(names.begin(), names.end(),
                          [&](const std::string& name) { return is_of_split(name, wanted); });
  if (chosen == names.end() && !findings.options.split.empty())
    throw UsageError(fmt::format("{}: it has no split {}, only {}", path, quoted_name(wanted),
                                 quoted_names(names)));
  const std::string name = chosen == names.end() ? names[0] : *chosen;

  Declaration declaration;
  for (const auto& [split, patterns] : config.splits) {
    if (split != name && wanted != kAllSplits) continue;
    for (const std::string& pattern : patterns)
      add_matches(findings.store, (root + config.folder).append(pattern), declaration.paths);
  }
  // The card says no more than that this very folder is the data.
  if (std::count(declaration.paths.begin(), declaration.paths.end(), root) > 0) return std::nullopt;
  // Patterns may overlap, and a folder has all that lies in it.
  std::sort(declaration.paths.begin(), declaration.paths.end());
  std::vector<std::string> paths;
  for (const std::string& one : declaration.paths) {
    if (paths.empty() ||
        (one != paths.back() && !(paths.back().ends_with('/') && one.starts_with(paths.back()))))
      paths.push_back(one);
  }
  std::erase(names, name);
  findings.take_split(name, wanted == kAllSplits ? std::vector<std::string>() : names);
  return Declaration{.paths = std::move(paths)};
}

}  // namespace feedbench

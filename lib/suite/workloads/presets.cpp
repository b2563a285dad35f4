#include <fmt/format.h>
#include <sys/stat.h>

#include <algorithm>

#include "feedbench/core/file.h"
#include "feedbench/core/text.h"
#include "feedbench/result/json.h"
#include "feedbench/suite/workloads.h"

namespace feedbench {
namespace {

// Far more than the result of the longest run.
constexpr off_t kLargestFileBytes = 256 << 20;

const std::map<std::string, Workload>& presets() {
  static const auto table = [] {
    std::map<std::string, Workload> parsed;
    for (const auto& [name, text] : std::initializer_list<std::pair<const char*, const char*>>{
#include <workload_files.inc>
         })
      parsed[name] = workload_from_json(text, name);
    return parsed;
  }();
  return table;
}

template <class Value>
std::vector<std::string> keys_of(const std::map<std::string, Value>& map) {
  std::vector<std::string> keys;
  keys.reserve(map.size());
  for (const auto& [key, value] : map) keys.push_back(key);
  return keys;
}

// A file's own words would be names in a report, and a preset that was edited is no longer that.
Workload with_true_name(Workload workload) {
  const auto found = presets().find(workload.name);
  const Workload& preset = found != presets().end() ? found->second : workload;
  const bool has_its_images = preset.data && workload.data && !preset.data->like.empty() &&
                              preset.data->like == workload.data->like;
  const bool is_preset = &preset != &workload && (has_its_images || preset.data == workload.data) &&
                         preset.accelerators == workload.accelerators;
  workload.model = is_preset ? preset.model : "";
  workload.source = is_preset ? preset.source : "";
  if (!is_preset) workload.name.clear();
  return workload;
}

}  // namespace

std::vector<std::string> workload_names() { return keys_of(presets()); }

Workload find_workload(const std::string& name_or_path) {
  if (presets().contains(name_or_path)) return presets().at(name_or_path);
  struct stat status {};
  if (stat(name_or_path.c_str(), &status) != 0 &&
      name_or_path.find_first_of("/.") == std::string::npos)
    throw_unknown_name("workload", name_or_path, workload_names());
  if (status.st_size > kLargestFileBytes || S_ISCHR(status.st_mode) || S_ISBLK(status.st_mode))
    throw UsageError(name_or_path + ": too large for a workload file or a saved result");
  const auto text = read_text(name_or_path);
  if (!text) throw UsageError(fmt::format("{}: {}", name_or_path, errno_text(errno)));
  const Workload workload = with_true_name(workload_from_json(*text, name_or_path));
  try {
    if (!workload.settings.only_probe) options_for(workload);
  } catch (const UsageError& error) {
    throw UsageError(
        fmt::format("{}: not a workload that can be run: {}", name_or_path, error.what()));
  }
  return workload;
}

Accelerator accelerator_preset(const std::string& name, int count, const Workload& workload) {
  std::vector<const Workload*> places = {&workload};
  if (workload.accelerators.empty())
    places = {&presets().at("resnet50"), &presets().at("retinanet")};
  std::vector<std::string> known;
  for (const Workload* place : places) {
    std::ranges::copy(keys_of(place->accelerators), std::back_inserter(known));
    if (!place->accelerators.contains(name)) continue;
    const TrainingStep& step = place->accelerators.at(name);
    std::string title = name;
    for (char& letter : title) letter = static_cast<char>(std::toupper(letter));
    title = count == 1 ? fmt::format("one {}", title) : fmt::format("{} {}s", count, title);
    return {0, count * 1e3 * step.batch / step.step_ms,
            place->model.empty() ? title : title + " on " + place->model, count, name};
  }
  if (workload.accelerators.empty()) throw_unknown_name("accelerator", name, known);
  throw UsageError(fmt::format("the workload has no step for '{}': use {}, or give {}", name,
                               join_words(known, "or"), option_name("a step", "--step-ms")));
}

}  // namespace feedbench

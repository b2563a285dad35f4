#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>

#include "feedbench/core/image_format.h"
#include "feedbench/core/text.h"
#include "feedbench/result/result.h"

namespace feedbench {
namespace {

using namespace std::string_view_literals;

template <class Names>
bool is_among(std::string_view name, const Names& names) {
  return std::find(names.begin(), names.end(), name) != names.end();
}

// What is kept is listed, not what is removed: any file system can invent an option that holds a
// name.
std::string public_options(std::string_view options) {
  constexpr std::array kKeys = {
      "vers"sv,        "proto"sv,      "sec"sv,      "data"sv,     "errors"sv,   "cache"sv,
      "lookupcache"sv, "local_lock"sv, "compress"sv, "rsize"sv,    "wsize"sv,    "nconnect"sv,
      "timeo"sv,       "retrans"sv,    "acregmin"sv, "acregmax"sv, "acdirmin"sv, "acdirmax"sv,
      "actimeo"sv,     "max_read"sv,   "msize"sv,    "commit"sv,   "stripe"sv,   "size"sv};
  std::vector<std::string_view> kept;
  for (const std::string_view option : split(options, ",")) {
    const std::size_t equals = option.find('=');
    const bool is_flag =
        option.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_") == std::string_view::npos;
    if (is_flag || (equals != std::string_view::npos && is_among(option.substr(0, equals), kKeys)))
      kept.push_back(option);
  }
  return fmt::format("{}", fmt::join(kept, ","));
}

// What stands in double quotes is a `quoted_name`.
std::string without_names(std::string text) {
  for (std::size_t open = text.find('"'); open != std::string::npos; open = text.find('"', open))
    text.replace(open, std::min(text.find('"', open + 1), text.size()) - open + 1, "NAME");
  return text;
}

// The others come from --benchmark_context.
bool is_machine_context(std::string_view key) {
  constexpr std::array kKeys = {
      "executable"sv,          "num_cpus"sv,           "mhz_per_cpu"sv, "caches"sv, "load_avg"sv,
      "json_schema_version"sv, "cpu_scaling_enabled"sv};
  return is_among(key, kKeys);
}

}  // namespace

Result redacted(Result result) {
  result.machine.host_name = kHiddenHost;
  result.command = result.public_command;
  for (Mount& mount : result.mounts) {
    mount.point.clear();
    mount.source.clear();
    mount.folders.clear();
    mount.options = public_options(mount.options);
  }
  if (result.watched) {
    for (auto* loader : {&result.watched->training, &result.watched->validation}) {
      if (*loader) (*loader)->line.clear();
    }
  }
  for (std::string& note : result.notes) note = without_names(note);
  const auto is_users = [](const auto& entry) { return !is_machine_context(entry.first); };
  for (auto hidden = std::erase_if(result.context, is_users); hidden > 0; --hidden)
    result.context[fmt::format("KEY-{}", hidden)] = "\"VALUE\"";
  std::map<std::string, std::size_t> numbers;
  for (Problem& problem : result.problems) {
    problem.reason = without_names(problem.reason.substr(0, problem.reason.find(" (keys: ")));
    const std::string extension =
        has_image_extension(problem.path) ? "." + extension_of(problem.path) : "";
    const std::size_t number = numbers.try_emplace(problem.path, numbers.size() + 1).first->second;
    problem.path = fmt::format("FILE-{}{}", number, extension);
  }
  return result;
}

}  // namespace feedbench

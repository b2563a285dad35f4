#include "readers/splits.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "feedbench/core/text.h"
#include "readers/folder_walk.h"

namespace feedbench {

std::vector<std::string> words_of(std::string_view name) {
  std::string letters = lower_case(name);
  std::replace_if(
      letters.begin(), letters.end(), [](char c) { return c < 'a' || c > 'z'; }, ' ');
  const auto words = split(letters);
  return {words.begin(), words.end()};
}

std::optional<std::string> split_in(std::string_view name) {
  static const std::map<std::string, std::string> splits = {
      {"train", "train"}, {"training", "train"}, {"trainset", "train"}, {"val", "val"},
      {"valid", "val"},   {"validation", "val"}, {"dev", "val"},        {"eval", "val"},
      {"test", "test"},   {"testing", "test"},   {"testset", "test"}};
  std::optional<std::string> found;
  for (const std::string& word : words_of(name)) {
    if (const auto known = splits.find(word); known != splits.end()) found = known->second;
  }
  return found;
}

bool is_of_split(std::string_view name, const std::string& wanted) {
  const auto usual = split_in(wanted);
  if (usual && words_of(wanted) == std::vector{lower_case(wanted)}) return split_in(name) == usual;
  return name.find(wanted) != std::string_view::npos;
}

std::optional<std::string> find_split_folder(const Store& store, std::string root,
                                             const std::string& wanted) {
  constexpr int kDeepest = 3;
  for (int depth = 0; depth < kDeepest; ++depth) {
    const std::vector<std::string> names = subfolders_of(store, root);
    const auto has = [&](const std::string& name) {
      return std::count(names.begin(), names.end(), name) > 0;
    };
    if (has(wanted)) return root + wanted + "/";
    std::vector<std::string> fitting = names;
    std::erase_if(fitting, [&](const std::string& name) { return !is_of_split(name, wanted); });
    if (fitting.size() > 1)
      throw UsageError(fmt::format("{}: the split could be {}: give one of those names", root,
                                   quoted_names(fitting)));
    if (fitting.size() == 1) return root + fitting[0] + "/";
    if (names.size() != 1 && !has("images")) break;
    root += names.size() == 1 ? names[0] + "/" : "images/";
  }
  return std::nullopt;
}

std::string note_on_splits(const std::vector<std::string>& splits, std::string_view consequence) {
  return fmt::format("The data holds the splits {}, {}. Choose one with {}.", quoted_names(splits),
                     consequence, option_name("split", "--split"));
}

}  // namespace feedbench

#include "readers/splits.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "feedbench/core/text.h"
#include "feedbench/readers/file_names.h"
#include "feedbench/readers/shard_reader.h"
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
  if (wanted == kAllSplits) return true;
  const auto usual = split_in(wanted);
  if (usual && words_of(wanted) == std::vector{lower_case(wanted)}) return split_in(name) == usual;
  return name.find(wanted) != std::string_view::npos;
}

std::vector<std::string> words_besides_split(std::string_view name) {
  std::vector<std::string> words = words_of(name);
  std::erase_if(words, [](const std::string& word) { return split_in(word).has_value(); });
  return words;
}

namespace {

// Beyond this many, folders with such names are among classes.
constexpr std::size_t kMostFoldersBesideSplits = 12;

std::vector<std::string> splits_like(const std::string& one,
                                     const std::vector<std::string>& names) {
  std::vector<std::string> others = names;
  std::erase_if(others, [&](const std::string& name) {
    return name == one || !split_in(name) || words_besides_split(name) != words_besides_split(one);
  });
  return others;
}

std::optional<SplitFolders> split_folders_in(const std::string& parent,
                                             const std::vector<std::string>& names,
                                             const std::string& wanted) {
  const bool is_asked_for = !wanted.empty() && wanted != kAllSplits;
  std::vector<std::string> fitting;
  if (std::count(names.begin(), names.end(), wanted) > 0) fitting = {wanted};
  for (const std::string& split :
       is_asked_for ? std::vector{wanted} : std::vector<std::string>{"train", "val"}) {
    if (!fitting.empty()) break;
    std::copy_if(
        names.begin(), names.end(), std::back_inserter(fitting), [&](const std::string& name) {
          return is_of_split(name, split) &&
                 (is_asked_for ||
                  (names.size() <= kMostFoldersBesideSplits && !splits_like(name, names).empty()));
        });
  }
  // The plainest name is the split's, as "train" is beside "train_masks".
  for (const auto& is_better :
       {+[](const std::string& name) { return !has_mask_word(name); },
        +[](const std::string& name) { return words_of(name).size() == 1; }}) {
    if (std::any_of(fitting.begin(), fitting.end(), is_better))
      std::erase_if(fitting, std::not_fn(is_better));
  }
  if (fitting.size() > 1) {
    throw UsageError(fmt::format("{}: the split could be {}: give one of those names to {}", parent,
                                 quoted_names(fitting), option_name("split", "--split")));
  }
  if (fitting.empty()) return std::nullopt;
  if (fitting[0] == kAllSplits) return SplitFolders{parent, fitting[0]};
  return SplitFolders{parent, fitting[0], splits_like(fitting[0], names)};
}

}  // namespace

std::optional<SplitFolders> find_split_folders(const Store& store, const std::string& root,
                                               const std::vector<std::string>& subfolders,
                                               const std::string& wanted) {
  if (auto found = split_folders_in(root, subfolders, wanted)) return found;
  std::vector<std::string> of_images = subfolders;
  std::erase_if(of_images, [](const std::string& name) {
    return !has_image_word(name) || has_mask_word(name);
  });
  if (of_images.size() != 1 || subfolders.size() > kMostFoldersBesideSplits) return std::nullopt;
  const std::string images = root + of_images[0] + "/";
  return split_folders_in(images, subfolders_of(store, images), wanted);
}

std::string note_on_splits(const std::vector<std::string>& splits, std::string_view consequence) {
  return fmt::format("The data holds the splits {}, {}. Choose one with {}.", quoted_names(splits),
                     consequence, option_name("split", "--split"));
}

}  // namespace feedbench

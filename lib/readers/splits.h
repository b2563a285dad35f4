#pragma once

#include <optional>
#include <string>
#include <vector>

#include "feedbench/store/store.h"

namespace feedbench {

/// The runs of letters in `name`, in lower case.
std::vector<std::string> words_of(std::string_view name);

/// "train", "val" or "test", if a word of `name` stands for one. The last such word counts.
std::optional<std::string> split_in(std::string_view name);

/// Whether `name` is that of the split `wanted`, as "validation-0.tar" is of "val".
bool is_of_split(std::string_view name, const std::string& wanted);

/// The words of `name` but those for splits, so the same for "train_images" and "val_images".
std::vector<std::string> words_besides_split(std::string_view name);

/// Folders of one parent that each hold a split.
struct SplitFolders {
  std::string parent;  ///< Ends in a slash.
  std::string chosen;
  std::vector<std::string> others;
};

/// Among the `subfolders` of `root`, or in its folder of images. With `wanted` empty, "train" is
/// chosen, and only of folders that are plainly splits and not classes. Throws UsageError if
/// several fit.
std::optional<SplitFolders> find_split_folders(const Store& store, const std::string& root,
                                               const std::vector<std::string>& subfolders,
                                               const std::string& wanted);

/// For data in which these splits were seen, and are all read.
std::string note_on_splits(const std::vector<std::string>& splits, std::string_view consequence);

}  // namespace feedbench

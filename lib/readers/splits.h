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

/// The split's folder in `root`, in its only folder or in its images/. Both end in a slash. Throws
/// UsageError if several fit.
std::optional<std::string> find_split_folder(const Store& store, std::string root,
                                             const std::string& wanted);

/// For data in which these splits were seen.
std::string note_on_splits(const std::vector<std::string>& splits, std::string_view consequence);

}  // namespace feedbench

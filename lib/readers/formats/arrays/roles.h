#pragma once

#include <optional>

#include "readers/formats/arrays/storage.h"

/// Tells which arrays are samples, labels and masks. docs/arrays.md has the rules.
namespace feedbench::arrays {

/// A file, and the words of its path that say what it holds, such as "mask".
struct GroupMember {
  std::string name;
  std::uint32_t file = 0;
};

/// Files whose paths differ only in such words, as x_train.npy and y_train.npy do.
using FileGroup = std::vector<GroupMember>;

/// In the order of their first files. Those without a file that could hold samples are only noted.
std::vector<FileGroup> groups_of(const FileTable& files, const ShardOptions& options,
                                 std::vector<std::string>& notes);

/// Whether that name, of an array or a GroupMember, is neither one for labels nor one for masks.
bool may_name_samples(const std::string& name, const ShardOptions& options);

/// The first folder of the key that is no split's and has no such word; empty if there is none.
std::string class_folder_of(const std::string& key);

/// Adds the arrays of one of the group's files, under names that tell them from the others'.
void add_arrays_of(const GroupMember& member, const FileGroup& group,
                   std::vector<StoredArray> found, std::vector<StoredArray>& all);

/// Points into the arrays that it was made of.
struct ArrayChoice {
  ArrayShape shape_of(const StoredArray& array) const {
    return by_rows ? array.shape.row() : array.shape;
  }

  const StoredArray* sample = nullptr;
  const StoredArray* label = nullptr;
  const StoredArray* mask = nullptr;
  std::vector<const StoredArray*> fields;  ///< The others that have a value for each sample.
  bool by_rows = false;
  bool is_guessed = false;  ///< Nothing settles `by_rows`.
  std::string split;
  std::vector<std::string> other_splits;
  std::string label_doubt;  ///< Why an array that is named as labels gives none.
};

struct ChoiceHints {
  std::optional<bool> by_rows;
  std::string sample_name;  ///< It is preferred.
  bool is_only_group = false;
};

/// One for each split that is wanted, if their names have splits. Throws Damage if the keys or the
/// split match nothing, or if the samples cannot be read.
std::vector<ArrayChoice> choose_arrays(const std::vector<StoredArray>& found,
                                       const ShardOptions& options, const ChoiceHints& hints);

bool is_image(const ArrayShape& sample, const ShardOptions& options);

/// What the user should know of the first choice.
std::vector<std::string> notes_on(const ArrayChoice& choice, const ShardOptions& options);

}  // namespace feedbench::arrays

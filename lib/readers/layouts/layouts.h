#pragma once

#include "readers/findings.h"
#include "readers/folder_walk.h"

/// The ways in which a folder says what its samples are, and their labels.
namespace feedbench {

/// Where a folder lies within the one that the user gave.
struct FolderPlace {
  std::string given;      ///< Ends in a slash, as the next two do.
  std::string key_root;   ///< Keys start here: at `given`, or at the split's folder.
  std::string copy_root;  ///< Copies keep their paths from here.
  std::string split;      ///< The name of the split's folder; empty outside one.
  /// The paths of the descriptions in the folders above, which may be about several splits.
  std::vector<std::string> descriptions_above;
};

/// Adds what a layout has found.
using AddSamples = std::function<void(Findings& findings)>;

/// What a layout makes of a folder whose files have been listed.
struct Reading {
  std::size_t explained = 0;  ///< The images that it accounts for.
  AddSamples add;
  std::string source;  ///< The file that it goes by, if any.
};

/// What a layout makes of a folder from its top alone, which then need not be listed.
struct Declaration {
  AddSamples add;                  ///< Either this,
  std::vector<std::string> paths;  ///< or the files and folders that are the data.
};

/// Unset if no file at the top of the folder `root` says what the data is. Throws UsageError if one
/// does, and that cannot be followed.
std::optional<Declaration> find_declaration(const std::string& root, const ListedFolder& top,
                                            const FolderPlace& place, Findings& findings);

/// Adds the tree's images by the layout that explains most of them, and notes what that leaves
/// out. It empties the tree.
void add_by_best_layout(FolderTree& tree, const FolderPlace& place, Findings& findings);

struct LayoutTrial {
  std::size_t explained = 0;  ///< The tree's images that were taken.
  bool gives_labels = false;  ///< Or boxes.
  bool takes_a_split = false;
};

/// Tries `add` on findings of its own, and throws what it throws.
LayoutTrial try_on(const FolderTree& tree, const Findings& findings, const AddSamples& add);

/// The paths of the descriptions in the tree and above it that pass `test`, which gets their names.
std::vector<std::string> descriptions_where(
    const FolderTree& tree, const FolderPlace& place,
    const std::function<bool(const std::string& name)>& test);

}  // namespace feedbench

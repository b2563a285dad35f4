#pragma once

#include "readers/layouts/layouts.h"

namespace feedbench {

/// Labels as torchvision does, by the names of the top folders. It takes any tree, so it explains
/// nothing where those are no classes, and the images then have no label.
std::optional<Reading> read_by_class_folders(FolderTree& tree, const FolderPlace& place,
                                             const Findings& findings);

/// Adds all the tree's images without labels, and empties it.
void add_unlabelled(FolderTree& tree, const FolderPlace& place, Findings& findings);

/// Whether the folders at this top are classes, whatever else lies below.
bool are_plainly_classes(const Store& store, const std::string& root, const ListedFolder& top);

}  // namespace feedbench

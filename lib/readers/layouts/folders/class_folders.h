#pragma once

#include "readers/findings.h"
#include "readers/folder_walk.h"

namespace feedbench {

struct FolderTree {
  std::string root;  ///< Ends in a slash.
  std::vector<ListedFolder> folders;
};

/// Adds the trees' images, labelled as torchvision does: by the sorted names of the top folders.
void add_class_folders(std::vector<FolderTree> trees, Findings& findings);

}  // namespace feedbench

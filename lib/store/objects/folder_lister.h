#pragma once

#include <string>
#include <vector>

namespace feedbench::objects {

/// Lists one kind of server's folders into a Catalog. Folders end in a slash. Each call returns 0
/// or a code for `errno_text`, and a failure adds nothing. Any thread may call it.
class FolderLister {
 public:
  virtual ~FolderLister() = default;

  /// One that does not exist is listed as such.
  virtual int list_folder(const std::string& folder) const = 0;
  /// All below `folders`, which are of one depth, in far fewer requests than one for each.
  virtual int list_trees(std::vector<std::string> folders) const = 0;
};

}  // namespace feedbench::objects

#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "feedbench/store/store.h"

namespace feedbench {

/// Many names in one allocation.
class NameList {
 public:
  void add(std::string_view name);
  void sort();
  std::size_t size() const { return starts_.size(); }
  std::size_t bytes() const { return text_.size(); }
  std::string_view operator[](std::size_t index) const { return &text_[starts_[index]]; }

 private:
  std::string text_;
  std::vector<std::size_t> starts_;
};

struct ListedFolder {
  std::string key;  ///< The path under the root: empty, or ending in a slash.
  NameList images;  ///< By their names, sorted.
  NameList others;  ///< Files whose bytes would have to tell, sorted.
  std::size_t ignored = 0;
  bool is_prepared = false;  ///< By `prepare`.
  bool is_unfinished = false;
  /// Files that may say what the samples are, or hold their labels, sorted. They count as ignored.
  std::vector<std::string> descriptions;
  std::vector<std::string> subfolders;  ///< Of the root, sorted.

  bool has(std::string_view description) const {
    return std::binary_search(descriptions.begin(), descriptions.end(), description);
  }

  std::string_view top() const { return std::string_view(key).substr(0, key.find('/')); }
};

struct FolderTree {
  std::size_t count_images() const;

  std::string root;                   ///< Ends in a slash.
  std::vector<ListedFolder> folders;  ///< The root's first.
};

/// The names of the folders in `folder`, sorted and without litter. Throws Error.
std::vector<std::string> subfolders_of(const Store& store, const std::string& folder);

/// For a search among folders that are not the data's: none, if `folder` cannot be listed.
std::vector<std::string> readable_subfolders_of(const Store& store, const std::string& folder);

/// An empty one stays empty.
std::string with_slash(std::string folder);

/// Lists `root` (ending in a slash) and all below it in parallel, in torchvision's order. Follows
/// links but not loops. Asks for a status only where the entry's type is not enough. Throws Error.
/// With `descends`, it goes below the root only if that returns true for it.
std::vector<ListedFolder> walk_folders(
    const Store& store, const std::string& root,
    const std::function<bool(const ListedFolder&)>& descends = {});

}  // namespace feedbench

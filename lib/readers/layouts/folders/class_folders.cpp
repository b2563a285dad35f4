#include "readers/layouts/folders/class_folders.h"

#include "readers/layouts/folders/layout_notes.h"

namespace feedbench {
namespace {

std::vector<std::string> top_folders_of(const std::vector<FolderTree>& trees) {
  std::vector<std::string> names;
  for (const FolderTree& tree : trees) {
    for (const ListedFolder& folder : tree.folders) {
      if (folder.key.size() == folder.top().size() + 1) names.emplace_back(folder.top());
    }
  }
  std::sort(names.begin(), names.end());
  names.erase(std::unique(names.begin(), names.end()), names.end());
  return names;
}

// Empties the tree as it goes, so that no name is held twice.
void move_images(FolderTree& tree, const std::vector<std::string>& classes, FileTable& images) {
  std::size_t files = 0;
  std::size_t name_bytes = 0;
  for (const ListedFolder& folder : tree.folders) {
    files += folder.images.size();
    name_bytes += folder.images.bytes();
  }
  images.reserve(files, name_bytes);
  for (ListedFolder& folder : tree.folders) {
    const std::int64_t label =
        folder.key.empty()
            ? kNoLabel
            : std::lower_bound(classes.begin(), classes.end(), folder.top()) - classes.begin();
    std::string key = folder.key;
    for (std::size_t i = 0; i < folder.images.size(); ++i) {
      key.resize(folder.key.size());
      images.add(tree.root, key.append(folder.images[i]), label);
    }
    folder = {};
  }
}

}  // namespace

void add_class_folders(std::vector<FolderTree> trees, Findings& findings) {
  if (trees.empty()) return;
  findings.dataset.classes = top_folders_of(trees);
  for (FolderTree& tree : trees) {
    for (const std::string& note : layout_notes(tree)) findings.note(note);
    move_images(tree, findings.dataset.classes, findings.images);
  }
}

}  // namespace feedbench

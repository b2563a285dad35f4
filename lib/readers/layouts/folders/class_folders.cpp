#include "readers/layouts/folders/class_folders.h"

#include <fmt/format.h>

#include <set>

#include "feedbench/core/text.h"
#include "feedbench/readers/file_names.h"
#include "readers/label_names.h"

namespace feedbench {
namespace {

// It says what kind of files a folder holds, or that their classes are not known.
bool names_no_class(std::string_view name) {
  constexpr std::array kWords = {"data",       "dataset", "unknown", "unlabeled",
                                 "unlabelled", "raw",     "all",     "files"};
  return has_image_word(name) || split_in(name) || rank_of_name(name, kWords) != kUnrankedName;
}

// Without images, such a folder is no empty class.
bool may_hold_other_things(std::string_view name) {
  constexpr std::array kWords = {"meta",  "metadata",  "docs",   "scripts", "splits",
                                 "lists", "imagesets", "readme", "license"};
  return has_mask_word(name) || rank_of_name(name, kWords) != kUnrankedName;
}

// As "images_001" and "images_002".
bool only_count_off(const std::vector<std::string>& names) {
  return std::all_of(names.begin(), names.end(), [&](const std::string& name) {
    return has_image_word(name) && words_of(name) == words_of(names[0]);
  });
}

struct TopFolders {
  explicit TopFolders(const FolderTree& tree) {
    std::map<std::string, std::size_t> images;
    for (const ListedFolder& folder : tree.folders) {
      (folder.key.empty() ? loose_images : images[std::string(folder.top())]) +=
          folder.images.size();
    }
    for (const auto& [name, count] : images) {
      (count == 0 && may_hold_other_things(name) ? other_things : classes).push_back(name);
      images_in_classes += count;
    }
  }

  std::vector<std::string> classes;
  std::vector<std::string> other_things;
  std::size_t loose_images = 0;
  std::size_t images_in_classes = 0;
};

// Empties the tree as it goes, so that no name is held twice.
void move_images(FolderTree& tree, const FolderPlace& place, Findings& findings,
                 const std::function<std::int64_t(const ListedFolder&)>& label_of) {
  std::size_t name_bytes = 0;
  for (const ListedFolder& folder : tree.folders) name_bytes += folder.images.bytes();
  findings.images.reserve(tree.count_images(), name_bytes);
  for (ListedFolder& folder : tree.folders) {
    const std::int64_t label = label_of(folder);
    std::string key = tree.root.substr(place.key_root.size()) + folder.key;
    const std::size_t folder_length = key.size();
    for (std::size_t i = 0; i < folder.images.size(); ++i) {
      key.resize(folder_length);
      findings.images.add(place.key_root, key.append(folder.images[i]), label);
    }
    folder = {};
  }
}

// The split's folder, or else the one that was given.
std::string parent_of_classes(const FolderTree& tree, const FolderPlace& place) {
  if (place.split.empty()) return place.key_root;
  const std::string part = "/" + place.split + "/";
  return tree.root.substr(0, tree.root.find(part, place.given.size() - 1) + part.size());
}

// Of images that all lie in one folder below that.
std::optional<std::string> only_class_of(const FolderTree& tree, const FolderPlace& place,
                                         const TopFolders& tops) {
  const std::string wrappers = tree.root.substr(parent_of_classes(tree, place).size());
  std::vector<std::string_view> names = split(wrappers, "/");
  if (tops.classes.size() == 1 && tops.loose_images == 0) names.emplace_back(tops.classes[0]);
  const auto found = std::find_if_not(names.begin(), names.end(), names_no_class);
  return found == names.end() ? std::nullopt : std::optional<std::string>(*found);
}

void add_classes(FolderTree& tree, const FolderPlace& place, const TopFolders& tops,
                 Findings& findings) {
  if (tops.loose_images > 0 && tops.loose_images < tops.images_in_classes) {
    findings.ignore("images", tops.loose_images);
    findings.note(
        fmt::format("{} images lie beside the class folders, and were left out, as by torchvision.",
                    tops.loose_images));
    tree.folders[0].images = {};
  } else if (tops.loose_images > 0) {
    findings.note(
        fmt::format("{} images lie in no class folder, so their label is -1.", tops.loose_images));
  }
  for (const std::string& name : tops.classes) findings.named_labels->stand_in(name);
  findings.class_parents.push_back(tree.root.substr(place.copy_root.size()));
  move_images(tree, place, findings, [&](const ListedFolder& folder) {
    return folder.key.empty() || folder.images.size() == 0
               ? kNoLabel
               : findings.named_labels->stand_in(std::string(folder.top()));
  });
}

}  // namespace

std::optional<Reading> read_by_class_folders(FolderTree& tree, const FolderPlace& place,
                                             const Findings& /*findings*/) {
  const TopFolders tops(tree);
  const bool are_classes =
      tops.images_in_classes > 0 &&
      (tops.classes.size() > 1 ? !only_count_off(tops.classes)
                               : tops.loose_images > 0 && !names_no_class(tops.classes[0]));
  const auto add = [&tree, &place, tops, are_classes](Findings& findings) {
    std::vector<std::string> unused = tops.other_things;
    if (!findings.attached.empty()) std::erase_if(unused, has_mask_word);
    if (!unused.empty())
      findings.note(fmt::format("No images or labels are taken from {}.", quoted_names(unused)));
    if (are_classes) return add_classes(tree, place, tops, findings);
    const auto name = tops.classes.size() > 1 ? std::nullopt : only_class_of(tree, place, tops);
    const std::int64_t label = name ? findings.named_labels->stand_in(*name) : kNoLabel;
    if (name)
      findings.class_parents.push_back(
          parent_of_classes(tree, place).substr(place.copy_root.size()));
    move_images(tree, place, findings, [&](const ListedFolder&) { return label; });
  };
  return Reading{are_classes ? tops.images_in_classes : 0, add};
}

void add_unlabelled(FolderTree& tree, const FolderPlace& place, Findings& findings) {
  move_images(tree, place, findings, [](const ListedFolder&) { return kNoLabel; });
}

bool are_plainly_classes(const Store& store, const std::string& root, const ListedFolder& top) {
  const std::vector<std::string>& names = top.subfolders;
  if (names.size() < 2 || !top.descriptions.empty() || top.images.size() > 0 ||
      std::any_of(names.begin(), names.end(), [](const std::string& name) {
        return has_image_word(name) || may_hold_other_things(name);
      }))
    return false;
  const FolderTree first{root, walk_folders(store, root + names[0] + "/")};
  return first.count_images() > 0;
}

}  // namespace feedbench

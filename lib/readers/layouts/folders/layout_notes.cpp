#include "readers/layouts/folders/layout_notes.h"

#include <fmt/format.h>

#include <map>
#include <set>

#include "feedbench/core/text.h"
#include "readers/splits.h"

namespace feedbench {
namespace {

bool is_mask_word(const std::string& word) {
  static const std::set<std::string> words = {
      "mask",        "masks",       "label",        "labels",        "annotation",
      "annotations", "seg",         "segmentation", "segmentations", "segmentationclass",
      "gt",          "groundtruth", "trimaps",      "depth"};
  return words.contains(word);
}

bool is_image_word(const std::string& word) {
  static const std::set<std::string> words = {"image",      "images", "img",    "imgs",
                                              "jpegimages", "rgb",    "photos", "frames"};
  return words.contains(word);
}

bool has_word(std::string_view name, bool (*test)(const std::string&)) {
  const std::vector<std::string> words = words_of(name);
  return std::any_of(words.begin(), words.end(), test);
}

// The name of a folder of masks or labels that has one of images beside it.
std::string note_on_mask_folders(const FolderTree& tree) {
  std::map<std::string_view, std::pair<std::string_view, std::string_view>> by_parent;
  for (const ListedFolder& folder : tree.folders) {
    if (folder.key.empty()) continue;
    const std::string_view key = std::string_view(folder.key).substr(0, folder.key.size() - 1);
    const std::string_view name = key.substr(key.rfind('/') + 1);
    const bool is_masks = has_word(name, is_mask_word);
    if (!is_masks && !has_word(name, is_image_word)) continue;
    auto& [images, masks] = by_parent[key.substr(0, key.size() - name.size())];
    (is_masks ? masks : images) = key;
    if (images.empty() || masks.empty()) continue;
    const std::string inside = std::string(masks) + "/";
    const bool are_samples =
        std::any_of(tree.folders.begin(), tree.folders.end(), [&](const ListedFolder& one) {
          return one.key.starts_with(inside) && one.images.size() > 0;
        });
    return fmt::format(
        "{} lies beside {}, {}. Give {} alone.", quoted_name(masks), quoted_name(images),
        are_samples ? "and its files are read as samples, with a folder for their class"
                    : "but its files are not read: the labels come from folders",
        quoted_name(images));
  }
  return "";
}

// Such as 17.jpg beside 17_mask.png.
std::string note_on_mask_files(const FolderTree& tree) {
  constexpr std::size_t kNamesSeen = 200;
  std::size_t seen = 0;
  std::size_t masks = 0;
  for (const ListedFolder& folder : tree.folders) {
    for (std::size_t i = 1; i < folder.images.size() && seen < kNamesSeen; ++i, ++seen) {
      const auto [plain, other] = std::minmax({folder.images[i - 1], folder.images[i]},
                                              [](auto a, auto b) { return a.size() < b.size(); });
      const std::string_view stem = plain.substr(0, plain.rfind('.'));
      masks += other.starts_with(stem) && has_word(other.substr(stem.size()), is_mask_word) ? 1 : 0;
    }
  }
  return masks > 0 && 4 * masks > seen
             ? "Many files are named as the mask of the image beside them, and are read as "
               "samples. Give a list of the images alone."
             : "";
}

}  // namespace

std::string note_on_tables(const std::vector<std::string>& tables) {
  return fmt::format("Labels are not taken from {}. To use such a file, give it as the data.",
                     quoted_names(tables));
}

std::vector<std::string> layout_notes(const FolderTree& tree) {
  std::set<std::string> tops;
  std::set<std::string> second_level;
  for (const ListedFolder& folder : tree.folders) {
    if (folder.key.empty() || folder.images.size() == 0) continue;
    tops.emplace(folder.top());
    if (const auto parts = split(folder.key, "/"); parts.size() > 1) second_level.emplace(parts[1]);
  }
  std::vector<std::string> splits(tops.begin(), tops.end());
  std::erase_if(splits, [](const std::string& name) { return !split_in(name); });

  std::vector<std::string> notes = {note_on_mask_folders(tree), note_on_mask_files(tree)};
  if (splits.size() >= 2 && 2 * splits.size() > tops.size()) {
    notes.push_back(note_on_splits(splits, "which are read as its classes"));
  } else if (tops.size() == 1 && !second_level.empty()) {
    notes.push_back(fmt::format(
        "All images lie in {}, so they have one label. If its {} folders are classes or "
        "splits, give it as the data.",
        quoted_name(*tops.begin()), second_level.size()));
  }
  if (const auto& tables = tree.folders.front().tables;
      !tables.empty() && (tops.size() <= 1 || !splits.empty()))
    notes.push_back(note_on_tables(tables));
  std::erase(notes, "");
  return notes;
}

}  // namespace feedbench

#include "readers/layouts/folders/masks.h"

#include <fmt/format.h>

#include <set>

#include "feedbench/core/image_format.h"
#include "feedbench/core/text.h"
#include "feedbench/decode/mask.h"
#include "feedbench/readers/file_names.h"
#include "feedbench/readers/masks.h"
#include "readers/layouts/folders/mask_folder.h"
#include "readers/layouts/folders/named_file.h"
#include "readers/splits.h"

namespace feedbench {
namespace {

constexpr std::size_t kNamesSurveyedInFolder = 8;
constexpr std::size_t kMasksDecoded = 3;

bool may_hold_masks(const FolderTree& tree) {
  return std::any_of(tree.folders.begin(), tree.folders.end(), [](const ListedFolder& folder) {
    const NameList& names = folder.images;
    for (std::size_t i = 0; i < std::min(names.size(), kNamesSurveyedInFolder); ++i) {
      if (has_mask_word(names[i]) || (i > 0 && stem_of(names[i]) == stem_of(names[i - 1])))
        return true;
    }
    return names.size() > 0 && has_mask_word(folder.key);
  });
}

// As masks/train/ is to images/train/, and train_masks/ to train/.
std::vector<FolderTree> mask_trees_beside(const FolderTree& tree, const FolderPlace& place,
                                          const Store& store) {
  std::vector<FolderTree> trees;
  if (place.split.empty()) return trees;
  for (std::size_t at = place.given.size(); at < tree.root.size();) {
    const std::size_t end = tree.root.find('/', at);
    const std::string parent = tree.root.substr(0, at);
    const std::string image_folder = tree.root.substr(at, end - at);
    for (const std::string& name : readable_subfolders_of(store, parent)) {
      const std::string root = parent + name + tree.root.substr(end);
      if (name != image_folder && has_mask_word(name) && split_in(name) == split_in(image_folder) &&
          store.status(root).kind == EntryKind::folder)
        trees.push_back({root, walk_folders(store, root)});
    }
    at = end + 1;
  }
  return trees;
}

class MaskFinder {
 public:
  MaskFinder(FolderTree& tree, FolderPlace& place, Findings& findings)
      : tree_(tree), place_(place), findings_(findings) {}

  void run() {
    const std::vector<FolderTree> beside = mask_trees_beside(tree_, place_, findings_.store);
    if (beside.empty() && !may_hold_masks(tree_)) return;
    add_files(tree_, true);
    for (const FolderTree& other : beside) add_files(other, false);
    pair_up();
    std::erase_if(pairs_by_kind_, [this](const auto& kind) { return !are_masks(kind.second); });
    attach();
    take_out_of_tree();
  }

 private:
  struct Pair {
    const NamedFile* image;
    const NamedFile* mask;
  };

  void add_files(const FolderTree& tree, bool is_in_tree) {
    for (const ListedFolder& folder : tree.folders) {
      const std::string path = tree.root.substr(place_.given.size()) + folder.key;
      for (std::size_t i = 0; i < folder.images.size(); ++i)
        files_.emplace_back(std::string(path).append(folder.images[i]), is_in_tree);
    }
  }

  // Of the files of one sample, the image is the one that least sounds like a mask.
  void pair_up() {
    const auto rank = [](const NamedFile& file) {
      return std::tuple(!file.is_in_tree, file.mask_words, file.is_png());
    };
    std::unordered_map<std::string_view, const NamedFile*> images;
    for (const NamedFile& file : files_) {
      const NamedFile*& best = images[file.sample];
      if (best == nullptr || rank(file) < rank(*best)) best = &file;
    }
    for (const NamedFile& file : files_) {
      const NamedFile& image = *images[file.sample];
      if (!image.is_in_tree) continue;
      if (file.mask_words > image.mask_words) {
        pairs_by_kind_[file.kind].push_back({&image, &file});
      } else if (file.is_png() && &file != &image && stem_of(file.key) == stem_of(image.key)) {
        pairs_by_kind_[""].push_back({&image, &file});
      }
    }
  }

  // Names settle it where they also say "image", or give a suffix. A class may be called "mask",
  // and a PNG of the same name may be the same picture.
  bool are_masks(const std::vector<Pair>& pairs) const {
    const auto& [image, mask] = pairs[0];
    if (mask->mask_words > image->mask_words &&
        (has_image_word(image->key) || image->folder() == mask->folder() || !mask->is_in_tree))
      return true;
    std::size_t like_masks = 0;
    for (std::size_t i = 0; i < kMasksDecoded; ++i) {
      const auto bytes = read_whole(
          findings_.store, place_.given + pairs[i * pairs.size() / kMasksDecoded].mask->key,
          findings_.options.limits.max_record_bytes);
      like_masks +=
          bytes && Mask::if_it_looks_like_one(as_bytes(*bytes), findings_.options.limits) ? 1 : 0;
    }
    return 2 * like_masks > kMasksDecoded;
  }

  void attach() {
    for (const auto& [kind, pairs] : pairs_by_kind_) {
      if (!pairs[0].mask->is_in_tree) place_.copy_root = place_.given;
    }
    for (const auto& [kind, pairs] : pairs_by_kind_) {
      const std::string field = pairs_by_kind_.size() == 1 || kind.empty() ? "mask" : kind;
      for (const auto& [image, mask] : pairs) {
        const std::string path = place_.given + mask->key;
        findings_.attached.emplace(plain_path(place_.given + image->key),
                                   AttachedFile{field + "." + extension_of(path), path,
                                                path.substr(place_.copy_root.size())});
        masks_.insert(mask->key);
        if (mask->folder() != image->folder()) mask_folders_.emplace(mask->folder());
      }
      const ShardOptions& options = findings_.options;
      if (pairs_by_kind_.size() == 1 && options.needed_fields && options.may_need(kMaskField))
        continue;
      findings_.note(
          fmt::format("{} masks, such as {}, are no samples: each is its image's field {}.",
                      pairs.size(), quoted_name(pairs[0].mask->key),
                      quoted_name(field + "." + extension_of(pairs[0].mask->key))));
    }
  }

  // By its name, and that of a folder beside it.
  bool lies_beside_images(std::string_view folder) const {
    if (folder.empty() || !has_mask_word(folder)) return false;
    folder.remove_suffix(1);
    const std::size_t name = folder.rfind('/') + 1;
    return (has_mask_word(folder.substr(name)) &&
            parents_of_images_.contains(folder.substr(0, name))) ||
           lies_beside_images(folder.substr(0, name));
  }

  void take_out_of_tree() {
    for (const ListedFolder& folder : tree_.folders) {
      const std::string_view key = std::string_view(folder.key).substr(0, folder.key.size() - 1);
      const std::size_t name = key.rfind('/') + 1;
      if (has_image_word(key.substr(name)) && !has_mask_word(key.substr(name)) &&
          words_besides_split(key.substr(name)).size() == 1)
        parents_of_images_.emplace(key.substr(0, name));
    }
    std::vector<std::string> strays;
    for (ListedFolder& folder : tree_.folders) {
      const std::string path = tree_.root.substr(place_.given.size()) + folder.key;
      const bool holds_masks = mask_folders_.contains(path) || lies_beside_images(folder.key);
      NameList images;
      for (std::size_t i = 0; i < folder.images.size(); ++i) {
        std::string key = std::string(path).append(folder.images[i]);
        if (masks_.contains(key)) continue;
        holds_masks ? strays.push_back(std::move(key)) : images.add(folder.images[i]);
      }
      folder.images = std::move(images);
    }
    findings_.ignore("images", strays.size());
    if (!strays.empty()) {
      findings_.note(
          fmt::format("{} masks, such as {}, belong to no image by their names, and were left out.",
                      strays.size(), quoted_name(strays[0])));
    }
  }

  FolderTree& tree_;
  FolderPlace& place_;
  Findings& findings_;
  std::vector<NamedFile> files_;
  std::map<std::string, std::vector<Pair>> pairs_by_kind_;
  std::set<std::string_view> masks_;
  std::set<std::string> mask_folders_;
  std::set<std::string, std::less<>> parents_of_images_;
};

}  // namespace

void attach_masks(FolderTree& tree, FolderPlace& place, Findings& findings) {
  if (!take_out_given_masks(tree, findings)) MaskFinder(tree, place, findings).run();
}

}  // namespace feedbench

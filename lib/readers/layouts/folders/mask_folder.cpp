#include "readers/layouts/folders/mask_folder.h"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <unordered_set>

#include "feedbench/core/text.h"
#include "feedbench/readers/file_names.h"
#include "feedbench/readers/masks.h"
#include "readers/layouts/folders/named_file.h"
#include "readers/splits.h"

namespace feedbench {
namespace {

std::string comparable_folder(const Store& store, const std::string& folder) {
  return with_slash(store.local_path(folder).value_or(plain_path(folder)));
}

std::string sample_of_name(const std::string& key) {
  return NamedFile(key.substr(key.rfind('/') + 1)).sample;
}

std::ptrdiff_t length_of_shared_end(const std::string& a, const std::string& b) {
  return std::mismatch(a.rbegin(), a.rend(), b.rbegin(), b.rend()).first - a.rbegin();
}

class MaskFolder {
 public:
  MaskFolder(const std::string& folder, const Findings& findings)
      : root_(with_slash(folder)), images_(findings.images) {
    const std::string real_root = comparable_folder(findings.store, root_);
    std::unordered_set<std::string> images;
    std::map<std::string, std::string> real_folders;
    for (std::size_t image = 0; image < images_.size(); ++image) {
      const std::string path = images_.path(image);
      const std::size_t name = path.rfind('/') + 1;
      std::string& real = real_folders[path.substr(0, name)];
      if (real.empty())
        real = comparable_folder(findings.store, name == 0 ? "." : path.substr(0, name));
      if (real.starts_with(real_root))
        images.insert(real.substr(real_root.size()) + path.substr(name));
    }
    for (const ListedFolder& listed : walk_folders(findings.store, root_)) {
      for (const NameList* names : {&listed.images, &listed.others}) {
        for (std::size_t i = 0; i < names->size(); ++i) {
          const std::string key = std::string(listed.key).append((*names)[i]);
          if (stem_of(key) != key && !images.contains(key))
            by_name_.emplace(sample_of_name(key), NamedFile(key));
        }
      }
    }
  }

  std::multimap<std::size_t, AttachedFile> pair_up(const ImageFileReader::Namer& namer) const {
    std::vector<std::pair<std::size_t, const NamedFile*>> pairs;
    std::set<std::string> kinds;
    for (std::size_t image = 0; image < images_.size(); ++image) {
      for (const auto& [kind, mask] : masks_of(image)) {
        pairs.emplace_back(image, mask);
        kinds.insert(kind);
      }
    }
    std::multimap<std::size_t, AttachedFile> files;
    for (const auto& [image, mask] : pairs) {
      const std::string field =
          fmt::format("{}.{}", kinds.size() == 1 || mask->kind.empty() ? "mask" : mask->kind,
                      extension_of(mask->key));
      files.emplace(image,
                    AttachedFile{field, root_ + mask->key,
                                 fmt::format("{}_{}", stem_of(namer(images_, image)), field)});
    }
    return files;
  }

 private:
  // By their kinds. Of those with its name, the folders above them decide.
  std::map<std::string, const NamedFile*> masks_of(std::size_t image) const {
    const std::string path = images_.path(image);
    const std::string sample = "/" + NamedFile(path).sample;
    const auto [first, end] = by_name_.equal_range(sample_of_name(path));
    const auto likeness = [&](const NamedFile& mask) {
      const std::ptrdiff_t shared = length_of_shared_end(sample, "/" + mask.sample);
      return std::count(sample.end() - shared, sample.end(), '/');
    };
    std::ptrdiff_t best = 0;
    for (auto one = first; one != end; ++one) best = std::max(best, likeness(one->second));
    std::map<std::string, const NamedFile*> masks;
    for (auto one = first; one != end; ++one) {
      const NamedFile& mask = one->second;
      // That of another split is another picture's.
      const bool is_of_other_split =
          split_in(mask.folder()) && split_in(path) && split_in(mask.key) != split_in(path);
      if (likeness(mask) < best || is_of_other_split) continue;
      if (const auto [twin, is_new] = masks.emplace(mask.kind, &mask); !is_new)
        throw UsageError(fmt::format("{}: the mask of {} could be {}", root_,
                                     quoted_name(images_.key(image)),
                                     quoted_names({twin->second->key, mask.key})));
    }
    return masks;
  }

  std::string root_;
  const FileTable& images_;
  std::unordered_multimap<std::string, NamedFile> by_name_;
};

// Of set/images, or of set/images/train. Empty if there is none.
std::string mask_folder_beside(const Findings& findings) {
  const Dataset& dataset = findings.dataset;
  const auto given =
      dataset.folders.size() == 1 ? findings.store.local_path(dataset.folders[0]) : std::nullopt;
  if (!given || dataset.yolo || !findings.options.may_need(kMaskField)) return "";
  std::filesystem::path images = *given;
  std::string below;
  if (!has_image_word(images.filename().string()) && split_in(images.filename().string())) {
    below = images.filename();
    images = images.parent_path();
  }
  const std::string name = images.filename();
  if (!has_image_word(name) || has_mask_word(name)) return "";
  const std::string parent = with_slash(images.parent_path());
  std::vector<std::string> names = readable_subfolders_of(findings.store, parent);
  std::erase_if(names, [&](const std::string& other) {
    return !has_mask_word(other) || split_in(other) != split_in(name) ||
           findings.store.status(fmt::format("{}{}/{}", parent, other, below)).kind !=
               EntryKind::folder;
  });
  names = choose_mask_fields(names, "", "");
  return names.empty() ? "" : fmt::format("{}{}/{}", parent, names[0], below);
}

}  // namespace

bool take_out_given_masks(FolderTree& tree, const Findings& findings) {
  if (findings.options.masks.empty()) return false;
  const std::string masks = comparable_folder(findings.store, findings.options.masks);
  const std::string root = comparable_folder(findings.store, tree.root);
  if (root.starts_with(masks)) return false;
  std::erase_if(tree.folders,
                [&](const ListedFolder& folder) { return (root + folder.key).starts_with(masks); });
  return true;
}

std::multimap<std::size_t, AttachedFile> masks_from_folder(Findings& findings,
                                                           const ImageFileReader::Namer& namer) {
  if (findings.options.only_classes) return {};
  if (const std::string& given = findings.options.masks; !given.empty()) {
    auto masks = MaskFolder(given, findings).pair_up(namer);
    if (masks.empty())
      throw UsageError(fmt::format("{}: no file in it has the name of an image, such as {}", given,
                                   quoted_name(findings.images.key(0))));
    return masks;
  }
  if (!findings.attached.empty()) return {};
  const bool is_prepared = !findings.prepared_masks.empty();
  const std::string folder = is_prepared ? findings.prepared_masks : mask_folder_beside(findings);
  if (folder.empty()) return {};
  try {
    auto masks = MaskFolder(folder, findings).pair_up(namer);
    if (!is_prepared && 2 * masks.size() <= findings.images.size()) return {};
    if (!is_prepared) findings.note(fmt::format("The masks are those in {}.", quoted_name(folder)));
    return masks;
  } catch (const Error&) {  // A folder beside the data may be anything.
    return {};
  }
}

}  // namespace feedbench

#include "readers/folder_walk.h"

#include <algorithm>
#include <cerrno>
#include <memory>

#include "feedbench/core/error.h"
#include "feedbench/core/image_format.h"
#include "feedbench/core/parallel.h"
#include "feedbench/core/text.h"
#include "feedbench/readers/file_names.h"

namespace feedbench {
namespace {

struct Ancestor {
  Store::FolderId id;
  std::shared_ptr<const Ancestor> parent;
};

struct Visit {
  ListedFolder folder;
  std::shared_ptr<const Ancestor> ancestors;
  std::vector<std::string> subfolders;
  bool is_loop = false;
};

// What an entry leads to; `link` only if it dangles. A link that is named as an image is taken for
// one without a look: if it dangles, reading will name it.
EntryKind resolve_entry(const Store& store, const std::string& folder, std::string_view name,
                        EntryKind kind) {
  if (kind == EntryKind::link && has_image_extension(name)) return EntryKind::file;
  if (kind != EntryKind::link && kind != EntryKind::unknown) return kind;
  const std::string path = folder + std::string(name);
  const EntryStatus status = store.status(path);
  if (status.error == 0) return status.kind;
  if (status.error == ENOENT || status.error == ELOOP || status.error == ENOTDIR)
    return EntryKind::link;
  errno = status.error;
  throw_errno(path, "list");
}

// Not those that every image may have one of.
bool may_describe(std::string_view name, bool is_at_root) {
  const std::string extension = extension_of(name);
  const std::string lower = lower_case(name);
  if (lower.starts_with("metadata.") || lower == "val_annotations.txt") return true;
  if (extension == "json") {
    return lower == "dataset.json" || lower == "annotations.json" ||
           lower.starts_with("instances") || lower.find("coco.") != std::string::npos;
  }
  return is_at_root && (extension == "csv" || extension == "tsv" || has_yaml_name(name) ||
                        name == kLabelList || name == "README.md");
}

void list_folder(const Store& store, const std::string& root, Visit& visit) {
  ListedFolder& folder = visit.folder;
  const std::string path = root + folder.key;
  const Store::FolderId id = store.list(path, [&](std::string_view name, EntryKind listed) {
    const EntryKind kind =
        is_litter(name) ? EntryKind::other : resolve_entry(store, path, name, listed);
    const bool dangles = kind == EntryKind::link;
    const bool is_file = kind == EntryKind::file || dangles;
    if (kind == EntryKind::folder) {
      visit.subfolders.emplace_back(name);
    } else if ((is_file && has_image_extension(name)) || (dangles && extension_of(name).empty())) {
      folder.images.add(name);
    } else if (is_file && !is_sidecar(name)) {
      folder.others.add(name);
    } else {
      ++folder.ignored;
      folder.is_prepared = folder.is_prepared || name == kPreparedMarker;
      folder.is_unfinished = folder.is_unfinished || name == kUnfinishedMarker;
      if (is_file && may_describe(name, folder.key.empty())) folder.descriptions.emplace_back(name);
    }
  });
  for (const Ancestor* above = visit.ancestors.get(); id && above != nullptr;
       above = above->parent.get()) {
    if (above->id == id) visit.is_loop = true;
  }
  visit.ancestors = std::make_shared<Ancestor>(Ancestor{id, visit.ancestors});
  folder.images.sort();
  folder.others.sort();
  std::sort(folder.descriptions.begin(), folder.descriptions.end());
  if (!folder.key.empty()) return;
  folder.subfolders = visit.subfolders;
  std::sort(folder.subfolders.begin(), folder.subfolders.end());
}

}  // namespace

void NameList::add(std::string_view name) {
  starts_.push_back(text_.size());
  text_.append(name).push_back('\0');
}

void NameList::sort() {
  if (starts_.size() < 2) return;
  // Sorting by the first 8 bytes that can differ keeps most comparisons out of the scattered text.
  std::string_view shared = (*this)[0];
  for (std::size_t i = 1; i < size(); ++i) {
    while (!(*this)[i].starts_with(shared)) shared.remove_suffix(1);
  }
  std::vector<std::pair<std::uint64_t, std::size_t>> order(size());
  for (std::size_t i = 0; i < size(); ++i) {
    const std::string_view rest = (*this)[i].substr(shared.size());
    for (std::size_t k = 0; k < 8; ++k) {
      order[i].first =
          order[i].first << 8 | (k < rest.size() ? static_cast<std::uint8_t>(rest[k]) : 0U);
    }
    order[i].second = starts_[i];
  }
  std::sort(order.begin(), order.end(), [this](const auto& a, const auto& b) {
    if (a.first != b.first) return a.first < b.first;
    return std::string_view(&text_[a.second]) < std::string_view(&text_[b.second]);
  });
  for (std::size_t i = 0; i < size(); ++i) starts_[i] = order[i].second;
}

std::size_t FolderTree::count_images() const {
  std::size_t count = 0;
  for (const ListedFolder& folder : folders) count += folder.images.size();
  return count;
}

std::vector<std::string> subfolders_of(const Store& store, const std::string& folder) {
  std::vector<std::string> names;
  const std::string path = folder.empty() ? "./" : folder;
  store.list(path, [&](std::string_view name, EntryKind kind) {
    if (!is_litter(name) && !has_image_extension(name) && !is_sidecar(name) &&
        resolve_entry(store, path, name, kind) == EntryKind::folder)
      names.emplace_back(name);
  });
  std::sort(names.begin(), names.end());
  return names;
}

std::vector<std::string> readable_subfolders_of(const Store& store, const std::string& folder) {
  try {
    return subfolders_of(store, folder);
  } catch (const Error&) {
    return {};
  }
}

std::string with_slash(std::string folder) {
  if (!folder.empty() && !folder.ends_with('/')) folder += '/';
  return folder;
}

std::vector<ListedFolder> walk_folders(const Store& store, const std::string& root,
                                       const std::function<bool(const ListedFolder&)>& descends) {
  const int threads = waiting_threads();
  std::vector<ListedFolder> folders;
  std::vector<Visit> level(1);
  while (!level.empty()) {
    parallel_for(level.size(), threads, [&](std::size_t i) { list_folder(store, root, level[i]); });
    std::vector<Visit> below;
    for (Visit& visit : level) {
      if (visit.is_loop) {
        ++folders.front().ignored;
        continue;
      }
      for (const std::string& name : visit.subfolders) {
        below.emplace_back().folder.key = visit.folder.key + name + "/";
        below.back().ancestors = visit.ancestors;
      }
      folders.push_back(std::move(visit.folder));
    }
    if (level[0].ancestors->parent == nullptr && descends && !descends(folders[0])) break;
    level = std::move(below);
    if (std::ssize(level) <= threads) continue;
    std::vector<std::string> paths(level.size());
    std::transform(level.begin(), level.end(), paths.begin(),
                   [&](const Visit& visit) { return root + visit.folder.key; });
    store.list_ahead(paths);
  }
  const auto place = [](const ListedFolder& folder) {
    return std::pair(folder.top(), std::string_view(folder.key).substr(0, folder.key.size() - 1));
  };
  std::sort(folders.begin(), folders.end(),
            [&](const ListedFolder& a, const ListedFolder& b) { return place(a) < place(b); });
  return folders;
}

}  // namespace feedbench

#include "readers/tree_contents.h"

#include <fmt/format.h>

#include <set>

#include <algorithm>
#include "feedbench/core/image_format.h"
#include "feedbench/core/parallel.h"
#include "feedbench/readers/arrays.h"
#include "feedbench/readers/file_names.h"

namespace feedbench {
namespace {

// So few images may only show what the other files hold.
constexpr std::size_t kMostPreviews = 32;
constexpr std::size_t kShardsWeighed = 16;

struct Census {
  explicit Census(const FolderTree& tree) : images(tree.count_images()) {
    for (const ListedFolder& folder : tree.folders) {
      for (std::size_t i = 0; i < folder.others.size(); ++i) {
        if (has_array_name(folder.others[i])) {
          ++array_files;
          continue;
        }
        const auto format = shard_format_of(std::string(folder.others[i]), {});
        named_shards += format ? 1 : 0;
        archives += format && format_of(*format).is_archive ? 1 : 0;
        videos += format && format_of(*format).is_video ? 1 : 0;
      }
    }
  }

  std::size_t images;
  std::size_t named_shards = 0;
  std::size_t archives = 0;
  std::size_t videos = 0;
  std::size_t array_files = 0;
};

// The other files that are no image's field by their names.
std::vector<std::string> keys_of_strangers(const FolderTree& tree) {
  const auto stem_in = [](const ListedFolder& folder, std::string_view name) {
    return folder.key + std::string(name.substr(0, name.find('.')));
  };
  std::set<std::string> stems;
  for (const ListedFolder& folder : tree.folders) {
    for (std::size_t i = 0; i < folder.images.size(); ++i)
      stems.insert(stem_in(folder, folder.images[i]));
  }
  std::vector<std::string> keys;
  for (const ListedFolder& folder : tree.folders) {
    for (std::size_t i = 0; i < folder.others.size(); ++i) {
      if (!stems.contains(stem_in(folder, folder.others[i])))
        keys.push_back(std::string(folder.key).append(folder.others[i]));
    }
  }
  return keys;
}

// Whether a few images lie beside far more data: shards of images, or many files that are not read.
bool are_previews(const FolderTree& tree, const Census& census, const Findings& findings) {
  if (census.images > kMostPreviews || census.videos > 0) return false;
  const Store& store = findings.store;
  std::uint64_t image_bytes = 0;
  std::vector<std::string> keys = keys_of_strangers(tree);
  for (const ListedFolder& folder : tree.folders) {
    for (std::size_t i = 0; !keys.empty() && i < folder.images.size(); ++i)
      image_bytes += store.status((tree.root + folder.key).append(folder.images[i])).size_bytes;
  }
  ShardOptions options = findings.options;
  options.builds_indexes = false;
  Findings trial{store, options};
  ShardSet shards(trial);
  std::uint64_t shard_bytes = 0;
  std::size_t foreign = 0;
  try {
    for (std::size_t i = 0;
         i < std::min(keys.size(), std::max(kShardsWeighed, 2 * census.images + 1)); ++i) {
      const Sniffed file = sniff_file(store, tree.root + keys[i]);
      foreign += file.kind == FileKind::foreign || has_array_name(keys[i]) ? 1 : 0;
      if (file.format && shards.add(tree.root, keys[i], file))
        shard_bytes += store.status(tree.root + keys[i]).size_bytes;
    }
    if (shard_bytes <= 2 * image_bytes) return foreign > 2 * census.images;
    shards.open(tree.root, options);
    const ArrayFacts* arrays = trial.dataset.reader->arrays();
    return arrays == nullptr || arrays->are_images || foreign > 2 * census.images;
  } catch (const UsageError&) {  // Such as a model in a tar.
    return foreign > 2 * census.images;
  }
}

// Returns whether the tree holds images after all: ones without a telling name.
bool sort_out_by_content(FolderTree& tree, const std::string& key_root, ShardSet& shards,
                         Findings& findings) {
  std::vector<std::pair<ListedFolder*, std::string>> files;
  for (ListedFolder& folder : tree.folders) {
    folder.images = {};
    for (std::size_t i = 0; i < folder.others.size(); ++i)
      files.emplace_back(&folder, folder.others[i]);
  }
  const auto key_of = [&](std::size_t i) {
    return tree.root.substr(key_root.size()) + files[i].first->key + files[i].second;
  };
  std::vector<Sniffed> sniffed(files.size());
  parallel_for(files.size(), waiting_threads(), [&](std::size_t i) {
    // There may be one for each sample, and their reader looks into them.
    sniffed[i] = has_array_name(files[i].second)
                     ? Sniffed{FileKind::shard, format_of_file_name(files[i].second)}
                     : sniff_file(findings.store, key_root + key_of(i));
  });
  std::vector<bool> gives_way(files.size());
  bool has_other_data = false;
  const auto holds_arrays = [](const Sniffed& file) {
    return file.format && format_of(*file.format).holds_arrays();
  };
  const bool has_other_shards = std::ranges::any_of(
      sniffed, [&](const Sniffed& file) { return file.format && !holds_arrays(file); });
  for (std::size_t i = 0; i < files.size(); ++i) {
    const auto format = shard_format_of(key_of(i), sniffed[i]);
    gives_way[i] = format && format_of(*format).gives_way;
    has_other_data = has_other_data || sniffed[i].kind == FileKind::image ||
                     (sniffed[i].format && !gives_way[i]);
  }
  bool has_images = false;
  for (std::size_t i = 0; i < files.size(); ++i) {
    const auto& [folder, name] = files[i];
    if (sniffed[i].kind == FileKind::image) {
      folder->images.add(name);
      has_images = true;
    } else if (sniffed[i].kind == FileKind::unreadable) {
      throw Error(fmt::format("{}{}: cannot read it: {}", key_root, key_of(i),
                              errno_text(sniffed[i].error)));
    } else if ((gives_way[i] && has_other_data) || (has_other_shards && holds_arrays(sniffed[i])) ||
               !shards.add(key_root, key_of(i), sniffed[i])) {
      findings.ignore(extension_of(name).empty() ? "without extension" : "." + extension_of(name));
    }
  }
  shards.note_walked();
  return has_images;
}

}  // namespace

bool take_images_or_shards(FolderTree& tree, const std::string& key_root, ShardSet& shards,
                           Findings& findings) {
  const Census census(tree);
  for (const ListedFolder& folder : tree.folders)
    findings.ignore("hidden, labels or metadata", folder.ignored);
  const bool are_videos = census.videos == census.named_shards;
  // The larger group is the data. Archives beside images are where those came from. A phone saves a
  // short video with each photo.
  if ((census.images > census.named_shards - census.archives &&
       !are_previews(tree, census, findings)) ||
      (census.images > 0 && census.images == census.videos)) {
    for (const ListedFolder& folder : tree.folders) findings.ignore("other", folder.others.size());
    if (census.array_files > 0 && census.images <= kMostPreviews &&
        !keys_of_strangers(tree).empty())
      findings.note(
          "Files of arrays among the images were ignored. To read those, give them as the data.");
    if (census.named_shards > 0)
      findings.note(fmt::format("{} {} files among the images were ignored.", census.named_shards,
                                are_videos ? "video" : "shard"));
    return true;
  }
  if (census.images > 0)
    findings.note(fmt::format("{} images among the {} were ignored.", census.images,
                              are_videos && census.videos > 0 ? "videos" : "shards"));
  findings.ignore("images", census.images);
  return sort_out_by_content(tree, key_root, shards, findings);
}

}  // namespace feedbench

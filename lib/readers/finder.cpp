#include "readers/finder.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cerrno>
#include <set>

#include "feedbench/core/address.h"
#include "feedbench/core/image_format.h"
#include "feedbench/core/parallel.h"
#include "feedbench/core/text.h"
#include "feedbench/readers/file_names.h"
#include "readers/layouts/coco/coco.h"
#include "readers/layouts/folders/class_folders.h"
#include "readers/layouts/list/file_list.h"
#include "readers/layouts/voc/voc.h"
#include "readers/layouts/yolo/yolo.h"
#include "readers/other_splits.h"
#include "readers/patterns.h"
#include "readers/shard_set.h"
#include "readers/splits.h"
#include "readers/tree_contents.h"

namespace feedbench {
namespace {

constexpr const char* kUnfinishedNote =
    "This output of 'feedbench prepare' is unfinished, so samples are missing: run that command "
    "again.";

// More than a licence and the like.
constexpr std::size_t kMostFilesBesideWrapper = 8;

// Gathers what the paths hold, and then decides what kind of data set that is.
class Finder {
 public:
  explicit Finder(ShardOptions options)
      : options_(std::move(options)), store_(*options_.store), found_{store_, options_} {}

  void add(const std::string& path) {
    const std::size_t before = found_.images.size();
    found_.has_taken_split = options_.split == kAllSplits;
    add_path(path);
    is_split_anywhere_ = is_split_anywhere_ || found_.has_taken_split;
    if (!options_.split.empty() && !found_.has_taken_split && found_.images.size() > before)
      without_split_.push_back(path);
  }

  Dataset finish(const std::string& first_path) {
    Dataset& dataset = found_.dataset;
    if (dataset.yolo && (found_.renamings.front().first_file > 0 ||
                         found_.renamings.back().end_file < found_.images.size() || has_trees_))
      throw UsageError(first_path + ": a YOLO set cannot be read together with other images");
    if (!options_.config.empty() && !found_.has_taken_config && options_.inner_path.empty()) {
      throw UsageError(fmt::format("{}: it has no README.md with configurations, so leave out {}",
                                   first_path, option_name("config", "--config")));
    }
    found_.number_labels();
    if (found_.images.size() > 0 && !shards_.empty())
      throw UsageError(first_path + ": give either images or shards, not both");
    if (!shards_.empty()) {
      shards_.open(first_path, options_);
    } else if (!options_.split.empty() && !is_split_anywhere_) {
      throw_no_such_split(first_path, options_.split);
    } else if (found_.images.size() > 0) {
      open_images(first_path);
    } else if (!options_.only_classes) {
      throw UsageError(first_path + ": no images or shards" + what_else_there_is());
    }
    if (dataset.classes.empty() && !found_.prepared_folder.empty()) read_stored_classes();
    if (dataset.is_unfinished) found_.note(kUnfinishedNote);
    return std::move(dataset);
  }

  bool has_shards() const { return !shards_.empty(); }

 private:
  void add_path(const std::string& path) {
    const EntryStatus status = store_.status(path);
    if (status.error == ENOTDIR && add_if_in_archive(path)) return;
    if (status.error != 0) throw UsageError(fmt::format("{}: {}", path, errno_text(status.error)));
    if (status.kind != EntryKind::folder && status.kind != EntryKind::file)
      throw UsageError(path + ": not a folder or a regular file");
    if (status.kind == EntryKind::file) return add_file(path);
    found_.add_root(path);
    found_.dataset.folders.push_back(path);
    const std::string root = with_slash(path);
    add_folder(root, {root, root, root});
  }

  void read_stored_classes() {
    const std::string text = read_whole(store_, found_.prepared_folder + kClassList).value_or("");
    for (std::size_t at = 0, end = 0; (end = text.find('\n', at)) != std::string::npos;
         at = end + 1)
      found_.dataset.classes.push_back(text.substr(at, end - at));
    found_.dataset.has_stored_classes = !text.empty();
  }

  // Such as "set.zip/train".
  bool add_if_in_archive(const std::string& path) {
    std::string file = path;
    while (store_.status(file).error == ENOTDIR && file.find('/') != std::string::npos)
      file.erase(file.rfind('/'));
    const auto format = sniff_file(store_, file).format;
    if (!format || !format_of(*format).is_archive) return false;
    const std::string inner = path.substr(file.size() + 1);
    if (!shards_.empty() && inner != options_.inner_path)
      throw UsageError(path + ": give one folder or file in an archive, or the same one in each");
    options_.inner_path = inner;
    add_path(file);
    return true;
  }

  // Its top often says where the data is, and the rest then need not be listed.
  void add_folder(const std::string& root, const FolderPlace& place) {
    std::function<void()> instead;
    FolderTree tree{root, walk_folders(store_, root, [&](const ListedFolder& top) {
                      return !(instead = way_on_from(root, top, place));
                    })};
    for (const ListedFolder& folder : tree.folders)
      found_.dataset.is_unfinished = found_.dataset.is_unfinished || folder.is_unfinished;
    if (tree.folders[0].is_prepared) found_.prepared_folder = root;
    if (instead) return instead();
    if (!take_images_or_shards(tree, place.key_root, shards_, found_)) return;
    has_trees_ = true;
    add_by_best_layout(tree, place, found_);
  }

  std::function<void()> way_on_from(const std::string& root, const ListedFolder& top,
                                    FolderPlace place) {
    if (auto declared = find_declaration(root, top, place, found_)) {
      return [this, found = std::move(*declared)] {
        if (found.add) found.add(found_);
        for (const std::string& path : found.paths) add_path(path);
      };
    }
    for (const std::string& name : top.descriptions)
      place.descriptions_above.push_back(root + name);
    if (place.split.empty() && (!found_.has_taken_split || options_.split == kAllSplits)) {
      if (auto splits = find_split_folders(store_, root, top.subfolders, options_.split))
        return [this, root, top, place, found = std::move(*splits)] {
          add_splits(root, top, found, place);
        };
    }
    if (only_wraps_a_folder(root, top)) {
      found_.ignore("hidden, labels or metadata", top.ignored + top.others.size());
      return [this, place, inner = root + top.subfolders[0] + "/"] { add_folder(inner, place); };
    }
    if (!options_.only_classes || !are_plainly_classes(store_, root, top)) return nullptr;
    return [this, names = top.subfolders] {
      for (const std::string& name : names) found_.named_labels->stand_in(name);
    };
  }

  // More than a few plots, so that an array beside it is a model, a mean or the like.
  bool looks_like_data(const std::string& folder) const {
    constexpr std::size_t kFilesLookedAt = 64;
    const std::vector<std::string> files = find_some_files(store_, folder, kFilesLookedAt);
    return std::ranges::count_if(files, has_image_extension) > std::ssize(files) / 2
               ? files.size() > kMostFilesBesideWrapper
               : std::ranges::any_of(files, [](const std::string& path) {
                   return has_shard_name(path.substr(path.rfind('/') + 1));
                 });
  }

  bool only_wraps_a_folder(const std::string& root, const ListedFolder& top) const {
    if (top.subfolders.size() != 1 || top.images.size() > 0 ||
        top.others.size() > kMostFilesBesideWrapper ||
        std::any_of(top.descriptions.begin(), top.descriptions.end(),
                    [](const std::string& name) { return name != "README.md"; }))
      return false;
    for (std::size_t i = 0; i < top.others.size(); ++i) {
      const std::string name(top.others[i]);
      if (has_array_name(name) && looks_like_data(root + top.subfolders[0])) continue;
      const FileKind kind = sniff_file(store_, root + name).kind;
      if (has_shard_name(name) || kind == FileKind::shard || kind == FileKind::image) return false;
    }
    return true;
  }

  void add_splits(const std::string& root, const ListedFolder& top, const SplitFolders& splits,
                  FolderPlace place) {
    const bool takes_all = found_.takes_all_splits();
    std::vector<std::string> names = {splits.chosen};
    if (takes_all) names.insert(names.end(), splits.others.begin(), splits.others.end());
    found_.take_split(splits.chosen, takes_all ? std::vector<std::string>() : splits.others);
    if (top.images.size() > 0)
      found_.note(
          fmt::format("{} images lie beside the splits, and were left out.", top.images.size()));
    // Where COCO keeps its files.
    if (std::count(top.subfolders.begin(), top.subfolders.end(), "annotations") > 0) {
      const auto beside =
          walk_folders(store_, root + "annotations/", [](const ListedFolder&) { return false; });
      for (const std::string& name : beside[0].descriptions)
        place.descriptions_above.push_back((root + "annotations/").append(name));
    }
    for (const std::string& name : names) {
      const std::string folder = splits.parent + name + "/";
      add_folder(folder, {place.given, takes_all ? place.key_root : folder,
                          takes_all ? place.copy_root : folder, name, place.descriptions_above});
      // A copy of shards has no folders that would keep the splits apart.
      if (takes_all && options_.split.empty() && !shards_.empty())
        return found_.take_split(splits.chosen, splits.others);
    }
  }

  void add_text_file(const std::string& path) {
    if (has_yaml_name(path)) return add_yolo_set(path, found_);
    if (extension_of(path) == "json") return add_coco_set(path, found_);
    if (add_voc_list(path, found_)) return;
    // A glob over a folder of shards brings their indexes along.
    extension_of(path) == "idx" ? found_.ignore(".idx") : add_file_list(path, found_);
  }

  void open_images(const std::string& first_path) {
    if (!options_.label_key.empty() && !found_.dataset.labels_are_listed) {
      throw UsageError(
          fmt::format("{}: {} matches nothing: the labels of image files come from their folders",
                      first_path, option_name("label_key", "--label-key")));
    }
    if (!without_split_.empty()) {
      found_.note(fmt::format("Nothing in {} names the split, so all of it is read.",
                              quoted_names(without_split_)));
    }
    found_.open_images();
  }

  std::string what_else_there_is() const {
    constexpr std::size_t kKindsNamed = 6;
    if (found_.dataset.ignored == 0) return ": it holds no files";
    std::vector<std::string> kinds;
    for (const auto& [kind, count] : found_.ignored_by_kind) {
      if (kinds.size() < kKindsNamed) kinds.push_back(fmt::format("{} {}", count, kind));
    }
    return fmt::format(" among its {} entries ({}){}", found_.dataset.ignored,
                       fmt::join(kinds, ", "),
                       shards_.foreign().empty() ? "" : "; " + shards_.foreign());
  }

  void add_file(const std::string& path) {
    const std::string name = path.substr(path.rfind('/') + 1);
    const std::string folder = path.substr(0, path.size() - name.size());
    const Sniffed file = is_address(path) && has_image_extension(name) ? Sniffed{FileKind::image}
                                                                       : sniff_file(store_, path);
    // A damaged image is skipped like any other, but one that the user may not open is their error.
    if (file.kind == FileKind::unreadable && (file.error == EACCES || !has_image_extension(name)))
      throw UsageError(fmt::format("{}: {}", path, errno_text(file.error)));
    if (file.kind == FileKind::image || has_image_extension(name)) {
      found_.images.add(folder, name);
    } else if (file.kind == FileKind::text && !has_shard_name(name)) {
      return add_text_file(path);
    } else if (file.kind == FileKind::foreign) {
      throw UsageError(fmt::format("{}: {}", path, file.problem));
    } else if (!shards_.add(folder, name, file)) {
      throw UsageError(fmt::format("{}: not an image, a list or a table of images, or a {} file",
                                   path, titles_of(shard_formats(), "or")));
    }
    if (folders_seen_.insert(folder).second) {
      found_.add_root(folder);
      if (store_.status(folder + kUnfinishedMarker).error == 0) found_.dataset.is_unfinished = true;
      if (file.format && store_.status(folder + kPreparedMarker).error == 0)
        found_.prepared_folder = folder;
    }
  }

  ShardOptions options_;
  const Store& store_;
  Findings found_;
  ShardSet shards_{found_};
  bool has_trees_ = false;
  std::set<std::string> folders_seen_;
  bool is_split_anywhere_ = false;
  std::vector<std::string> without_split_;
};

}  // namespace

Dataset find_dataset(const std::vector<std::string>& paths, const ShardOptions& options) {
  const Store& store = *options.store;
  std::vector<std::string> expanded;
  for (const std::string& pattern : paths) {
    for (std::string& path : expand_pattern(store, pattern)) expanded.push_back(std::move(path));
  }
  // The store remembers the answers, so the finder does not wait for one after the other.
  if (expanded.size() > 1 && is_address(expanded[0])) {
    parallel_for(expanded.size(), waiting_threads(), [&](std::size_t i) {
      if (!has_image_extension(expanded[i]) && !expanded[i].ends_with('/'))
        sniff_file(store, expanded[i]);
      store.status(expanded[i]);
    });
  }
  const std::string name = without_secrets(paths.front());
  const auto find = [&](const std::vector<std::string>& some, const ShardOptions& complete) {
    Finder finder(complete);
    for (const std::string& path : some) finder.add(path);
    return finder.finish(name);
  };
  return with_classes_of_all_splits(find, expanded, options);
}

Dataset find_in_archives(const std::vector<std::string>& archives, const ShardOptions& options) {
  const auto find = [&](const std::vector<std::string>& folders, const ShardOptions& complete) {
    Finder finder(complete);
    for (const std::string& folder : folders) finder.add(folder);
    if (finder.has_shards())
      throw UsageError(archives[0] +
                       ": it holds shards or archives, and no images: unpack it first");
    return finder.finish(archives[0]);
  };
  std::vector<std::string> folders;
  for (const std::string& archive : archives) folders.push_back(archive + "/" + options.inner_path);
  Dataset dataset = with_classes_of_all_splits(find, folders, options);
  if (!dataset.notes.empty() && !dataset.yolo && options.inner_path.empty())
    dataset.notes.emplace_back("A folder or a file in an archive is given as ARCHIVE/NAME.");
  return dataset;
}

}  // namespace feedbench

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
#include "readers/layouts/folders/layout_notes.h"
#include "readers/layouts/list/file_list.h"
#include "readers/layouts/list/table.h"
#include "readers/layouts/yolo/yolo.h"
#include "readers/patterns.h"
#include "readers/shard_set.h"
#include "readers/splits.h"

namespace feedbench {
namespace {

constexpr const char* kUnfinishedNote =
    "This output of 'feedbench prepare' is unfinished, so samples are missing: run that command "
    "again.";

// Gathers what the paths hold, and then decides what kind of data set that is.
class Finder {
 public:
  explicit Finder(ShardOptions options)
      : options_(std::move(options)), store_(*options_.store), found_{store_, options_} {}

  void add(const std::string& path) {
    const EntryStatus status = store_.status(path);
    if (status.error == ENOTDIR && add_if_in_archive(path)) return;
    if (status.error != 0) throw UsageError(fmt::format("{}: {}", path, errno_text(status.error)));
    if (status.kind != EntryKind::folder && status.kind != EntryKind::file)
      throw UsageError(path + ": not a folder or a regular file");
    taking_split(path,
                 [&] { status.kind == EntryKind::folder ? add_folder(path) : add_file(path); });
  }

  // Of several archives, each may hold the folder of one class, which is then no wrapper.
  void add_archive(std::string root, bool is_alone) {
    for (root += '/';;) {
      const ListedFolder top = top_of(root);
      const std::vector<std::string> folders = subfolders_of(store_, root);
      if (const auto yaml = find_yolo_yaml(root, top.yamls, found_)) return add(*yaml);
      if (add_bare_yolo_set(root, found_)) {
        is_split_anywhere_ = true;
        return;
      }
      if (folders.size() != 1 || top.images.size() > 0 ||
          (!options_.split.empty() && is_of_split(folders[0], options_.split)) ||
          (!is_alone && subfolders_of(store_, root + folders[0] + "/").empty()))
        return add(root);
      if (!top.tables.empty()) found_.note(note_on_tables(top.tables));
      root += folders[0] + "/";
    }
  }

  Dataset finish(const std::string& first_path) {
    if (found_.dataset.yolo && (!trees_.empty() || found_.renamings.front().first_file > 0 ||
                                found_.renamings.back().end_file < found_.images.size()))
      throw UsageError(first_path + ": a YOLO set cannot be read together with other images");
    number_text_labels(found_);
    add_class_folders(std::move(trees_), found_);
    if (found_.images.size() > 0 && !shards_.empty())
      throw UsageError(first_path + ": give either images or shards, not both");
    if (!shards_.empty()) {
      shards_.open(first_path, options_);
    } else if (!options_.split.empty() && !is_split_anywhere_) {
      throw_no_such_split(first_path, options_.split);
    } else if (found_.images.size() > 0) {
      open_images(first_path);
    } else {
      throw UsageError(first_path + ": no images or shards" + what_else_there_is());
    }
    if (found_.dataset.is_unfinished) found_.note(kUnfinishedNote);
    return std::move(found_.dataset);
  }

  bool has_shards() const { return !shards_.empty(); }

 private:
  void taking_split(const std::string& path, const std::function<void()>& add_it) {
    const std::size_t before = found_.images.size() + trees_.size();
    found_.has_taken_split = false;
    add_it();
    is_split_anywhere_ = is_split_anywhere_ || found_.has_taken_split;
    if (!options_.split.empty() && !found_.has_taken_split &&
        found_.images.size() + trees_.size() > before)
      without_split_.push_back(path);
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
    add(file);
    return true;
  }

  ListedFolder top_of(const std::string& root) const {
    return std::move(walk_folders(store_, root, [](const ListedFolder&) { return false; })[0]);
  }

  // The file in `top` that says what the folder's samples are, if there is one.
  std::optional<std::string> listing_in(const std::string& root, const ListedFolder& top) {
    if (auto yaml = find_yolo_yaml(root, top.yamls, found_)) return yaml;
    if (top.is_prepared && std::count(top.tables.begin(), top.tables.end(), kLabelList) > 0)
      return root + kLabelList;
    return std::nullopt;
  }

  void add_folder(const std::string& path) {
    found_.add_root(path);
    found_.dataset.folders.push_back(path);
    std::string root = with_slash(path);
    if (!options_.split.empty()) {
      if (const auto yaml = find_yolo_yaml(root, top_of(root).yamls, found_))
        return add_yolo_set(*yaml, found_);
      const auto folder = find_split_folder(store_, root, options_.split);
      root = folder.value_or(root);
      found_.has_taken_split = folder.has_value();
    }
    std::optional<std::string> listing;
    FolderTree tree{root, walk_folders(store_, root, [&](const ListedFolder& top) {
                      return !(listing = listing_in(root, top));
                    })};
    for (const ListedFolder& folder : tree.folders)
      found_.dataset.is_unfinished = found_.dataset.is_unfinished || folder.is_unfinished;
    listing ? add_text_file(*listing) : add_tree(std::move(tree));
  }

  void add_text_file(const std::string& path) {
    if (has_yaml_name(path)) return add_yolo_set(path, found_);
    if (extension_of(path) == "json") return add_coco_set(path, found_);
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
    found_.dataset.files = found_.images.size();
    const auto add_columns = [tables = std::move(found_.columns)](
                                 std::size_t file, const FieldChoice& wanted,
                                 std::vector<SampleField>& fields) {
      for (const auto& add_own : tables) add_own(file, wanted, fields);
    };
    const auto name_copy = [renamings = std::move(found_.renamings)](std::size_t file,
                                                                     const std::string& key) {
      for (const Renaming& one : renamings) {
        if (file >= one.first_file && file < one.end_file)
          return one.prefix + key.substr(one.dropped_chars);
      }
      return key;
    };
    found_.dataset.reader = std::make_shared<ImageFileReader>(std::move(found_.images), add_columns,
                                                              name_copy, options_.store);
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
    }
  }

  void add_tree(FolderTree tree) {
    std::size_t images = 0;
    std::size_t named_shards = 0;
    std::size_t archives = 0;
    std::size_t videos = 0;
    for (const ListedFolder& folder : tree.folders) {
      images += folder.images.size();
      found_.ignore("hidden, labels or metadata", folder.ignored);
      for (std::size_t i = 0; i < folder.others.size(); ++i) {
        const auto format = shard_format_of(std::string(folder.others[i]), {});
        named_shards += format ? 1 : 0;
        archives += format && format_of(*format).is_archive ? 1 : 0;
        videos += format && format_of(*format).is_video ? 1 : 0;
      }
    }
    std::vector<std::string>& notes = found_.dataset.notes;
    // The larger group is the data: a preview may lie among shards. Archives beside images are
    // where those came from. A phone saves a short video with each photo.
    if (images > named_shards - archives || (images > 0 && images == videos)) {
      for (const ListedFolder& folder : tree.folders) found_.ignore("other", folder.others.size());
      if (named_shards > 0)
        notes.push_back(fmt::format("{} {} files among the images were ignored.", named_shards,
                                    videos == named_shards ? "video" : "shard"));
    } else {
      if (images > 0)
        notes.push_back(fmt::format("{} images among the {} were ignored.", images,
                                    videos == named_shards ? "videos" : "shards"));
      found_.ignore("images", images);
      if (!sort_out_by_content(tree)) return;
    }
    trees_.push_back(std::move(tree));
  }

  // Returns whether the tree holds images after all: ones without a telling name.
  bool sort_out_by_content(FolderTree& tree) {
    std::vector<std::pair<ListedFolder*, std::string>> files;
    for (ListedFolder& folder : tree.folders) {
      folder.images = {};
      for (std::size_t i = 0; i < folder.others.size(); ++i)
        files.emplace_back(&folder, folder.others[i]);
    }
    const auto key_of = [&](std::size_t i) { return files[i].first->key + files[i].second; };
    std::vector<Sniffed> sniffed(files.size());
    parallel_for(files.size(), waiting_threads(),
                 [&](std::size_t i) { sniffed[i] = sniff_file(store_, tree.root + key_of(i)); });
    std::vector<bool> gives_way(files.size());
    bool has_other_data = false;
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
        throw Error(fmt::format("{}{}: cannot read it: {}", tree.root, key_of(i),
                                errno_text(sniffed[i].error)));
      } else if ((gives_way[i] && has_other_data) ||
                 !shards_.add(tree.root, key_of(i), sniffed[i])) {
        found_.ignore(extension_of(name).empty() ? "without extension" : "." + extension_of(name));
      }
    }
    return has_images;
  }

  ShardOptions options_;
  const Store& store_;
  Findings found_;
  ShardSet shards_{found_};
  std::vector<FolderTree> trees_;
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
  Finder finder(options);
  for (const std::string& path : expanded) finder.add(path);
  return finder.finish(without_secrets(paths.front()));
}

Dataset find_in_archives(const std::vector<std::string>& archives, const ShardOptions& options) {
  Finder finder(options);
  for (const std::string& archive : archives) {
    options.inner_path.empty() ? finder.add_archive(archive, archives.size() == 1)
                               : finder.add(archive + "/" + options.inner_path);
  }
  if (finder.has_shards())
    throw UsageError(archives[0] + ": it holds shards or archives, and no images: unpack it first");
  Dataset dataset = finder.finish(archives[0]);
  if (!dataset.notes.empty() && !dataset.yolo && options.inner_path.empty())
    dataset.notes.emplace_back("A folder or a file in an archive is given as ARCHIVE/NAME.");
  return dataset;
}

}  // namespace feedbench

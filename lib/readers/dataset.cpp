#include "feedbench/readers/dataset.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <set>

#include "feedbench/core/image_format.h"
#include "feedbench/core/parallel.h"
#include "feedbench/core/text.h"
#include "feedbench/readers/file_names.h"
#include "feedbench/readers/image_file_reader.h"
#include "readers/byte_stream.h"
#include "readers/layouts/folders/class_folders.h"
#include "readers/layouts/list/file_list.h"
#include "readers/layouts/list/table.h"
#include "readers/patterns.h"
#include "readers/shard_notes.h"
#include "readers/sniff.h"
#include "readers/splits.h"

namespace feedbench {
namespace {

constexpr const char* kUnfinishedNote =
    "This output of 'feedbench prepare' is unfinished, so samples are missing: run that command "
    "again.";

std::string with_slash(std::string folder) {
  if (!folder.empty() && !folder.ends_with('/')) folder += '/';
  return folder;
}

std::string base_name_of(const std::string& path) { return path.substr(path.rfind('/') + 1); }

std::string titles_of(const std::vector<DatasetFormat>& formats, std::string_view conjunction) {
  std::vector<std::string> titles(formats.size());
  std::transform(formats.begin(), formats.end(), titles.begin(),
                 [](DatasetFormat format) { return format_of(format).title; });
  return join_words(titles, conjunction);
}

// Gathers what the paths hold, and then decides what kind of data set that is.
class Finder {
 public:
  explicit Finder(const ShardOptions& options)
      : options_(options), store_(*options.store), found_{store_, options} {}

  void add(const std::string& path) {
    const EntryStatus status = store_.status(path);
    if (status.error != 0) throw UsageError(fmt::format("{}: {}", path, errno_text(status.error)));
    if (status.kind == EntryKind::folder) {
      add_folder(path);
    } else if (status.kind == EntryKind::file) {
      add_file(path);
    } else {
      throw UsageError(path + ": not a folder or a regular file");
    }
  }

  Dataset finish(const std::string& first_path) {
    number_text_labels(found_);
    add_class_folders(std::move(trees_), found_);
    if (!options_.split.empty() && !found_.has_taken_split) take_split_of_shards(first_path);
    if (found_.images.size() > 0 && shards_.size() > 0)
      throw UsageError(first_path + ": give either images or shards, not both");
    if (shards_.size() > 0) {
      open_shards(first_path);
    } else if (found_.images.size() > 0) {
      open_images(first_path);
    } else {
      throw UsageError(first_path + ": no images or shards" + what_else_there_is());
    }
    if (found_.dataset.is_unfinished) found_.note(kUnfinishedNote);
    return std::move(found_.dataset);
  }

 private:
  void add_folder(const std::string& path) {
    found_.add_root(path);
    found_.dataset.folders.push_back(path);
    std::string root = with_slash(path);
    if (const auto folder = options_.split.empty()
                                ? std::nullopt
                                : find_split_folder(store_, root, options_.split)) {
      root = *folder;
      found_.has_taken_split = true;
    }
    FolderTree tree{root, walk_folders(store_, root)};
    for (const ListedFolder& folder : tree.folders)
      found_.dataset.is_unfinished = found_.dataset.is_unfinished || folder.is_unfinished;
    const ListedFolder& top = tree.folders.front();
    if (top.is_prepared && std::count(top.tables.begin(), top.tables.end(), kLabelList) > 0)
      return add_file_list(root + kLabelList, found_);
    add_tree(std::move(tree));
  }

  void take_split_of_shards(const std::string& first_path) {
    shards_ = shards_of_split(shards_, options_.split);
    if (shards_.size() == 0)
      throw UsageError(fmt::format("{}: no folder, shard or column names the split {}", first_path,
                                   quoted_name(options_.split)));
  }

  void note_splits_of_shards() {
    std::set<std::string> splits;
    for (std::size_t i = 0; i < shards_.size(); ++i) {
      if (const auto split = split_in(shards_.key(i))) splits.insert(*split);
    }
    if (splits.size() > 1)
      found_.note(
          note_on_splits({splits.begin(), splits.end()}, "whose shards are read as one set"));
  }

  void open_images(const std::string& first_path) {
    if (!options_.label_key.empty() && !found_.dataset.labels_are_listed) {
      throw UsageError(
          fmt::format("{}: {} matches nothing: the labels of image files come from their folders",
                      first_path, option_name("label_key", "--label-key")));
    }
    found_.dataset.files = found_.images.size();
    found_.dataset.reader = std::make_shared<ImageFileReader>(
        std::move(found_.images),
        [tables = std::move(found_.columns)](std::size_t file, std::vector<SampleField>& fields) {
          for (const auto& add_columns : tables) add_columns(file, fields);
        });
  }

  std::string what_else_there_is() const {
    constexpr std::size_t kKindsNamed = 6;
    if (found_.dataset.ignored == 0) return ": it holds no files";
    std::vector<std::string> kinds;
    for (const auto& [kind, count] : found_.ignored_by_kind) {
      if (kinds.size() < kKindsNamed) kinds.push_back(fmt::format("{} {}", count, kind));
    }
    return fmt::format(" among its {} entries ({}){}", found_.dataset.ignored,
                       fmt::join(kinds, ", "), foreign_.empty() ? "" : "; " + foreign_);
  }

  void add_file(const std::string& path) {
    const std::string name = base_name_of(path);
    const std::string folder = path.substr(0, path.size() - name.size());
    const Sniffed file = sniff_file(store_, path);
    // A damaged image is skipped like any other, but one that the user may not open is their error.
    if (file.kind == FileKind::unreadable && (file.error == EACCES || !has_image_extension(name)))
      throw UsageError(fmt::format("{}: {}", path, errno_text(file.error)));
    if (file.kind == FileKind::image || has_image_extension(name)) {
      found_.images.add(folder, name);
    } else if (file.kind == FileKind::text && !has_shard_name(name)) {
      // A glob over a folder of shards brings their indexes along.
      return lower_case(name).ends_with(".idx") ? found_.ignore(".idx")
                                                : add_file_list(path, found_);
    } else if (file.kind == FileKind::foreign) {
      throw UsageError(fmt::format("{}: {}", path, file.problem));
    } else if (!add_if_shard(folder, name, file)) {
      throw UsageError(fmt::format("{}: not an image, a list of images, or a {} shard", path,
                                   titles_of(shard_formats(), "or")));
    }
    if (folders_seen_.insert(folder).second) {
      found_.add_root(folder);
      if (store_.status(folder + kUnfinishedMarker).error == 0) found_.dataset.is_unfinished = true;
    }
  }

  // A file that is named as a shard stays one whatever it holds, so that its damage is reported.
  bool add_if_shard(const std::string& root, const std::string& key, const Sniffed& file) {
    if (file.kind == FileKind::empty) {
      found_.ignore("empty");
      return true;
    }
    if (file.kind == FileKind::foreign) {
      if (foreign_.empty()) foreign_ = fmt::format("{}{}: {}", root, key, file.problem);
      if (has_shard_name(base_name_of(key)))
        found_.note("A file that is named as a shard was ignored: " + file.problem + ".");
      return false;
    }
    if (file.format) {
      if (by_content_ && by_content_ != file.format) {
        const auto [first, second] = std::minmax(*by_content_, *file.format);
        throw UsageError(fmt::format("{}{}: {} shards are mixed; give one kind", root, key,
                                     titles_of({first, second}, "and")));
      }
      by_content_ = file.format;
    } else if (const std::string name = base_name_of(key); has_shard_name(name)) {
      if (!by_name_) by_name_ = format_of_file_name(name);
    } else if (file.kind != FileKind::lfs_pointer) {
      return false;
    }
    shards_.add(root, key);
    return true;
  }

  void add_tree(FolderTree tree) {
    std::size_t images = 0;
    std::size_t named_shards = 0;
    for (const ListedFolder& folder : tree.folders) {
      images += folder.images.size();
      found_.ignore("hidden, labels or metadata", folder.ignored);
      for (std::size_t i = 0; i < folder.others.size(); ++i)
        named_shards += has_shard_name(folder.others[i]) ? 1 : 0;
    }
    std::vector<std::string>& notes = found_.dataset.notes;
    // The larger group is the data: an archive may lie among images, and a preview among shards.
    if (images > named_shards) {
      for (const ListedFolder& folder : tree.folders) found_.ignore("other", folder.others.size());
      if (named_shards > 0)
        notes.push_back(fmt::format("{} shard files among the images were ignored.", named_shards));
    } else {
      if (images > 0)
        notes.push_back(fmt::format("{} images among the shards were ignored.", images));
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
    bool has_images = false;
    for (std::size_t i = 0; i < files.size(); ++i) {
      const auto& [folder, name] = files[i];
      if (sniffed[i].kind == FileKind::image) {
        folder->images.add(name);
        has_images = true;
      } else if (sniffed[i].kind == FileKind::unreadable) {
        throw Error(fmt::format("{}{}: cannot read it: {}", tree.root, key_of(i),
                                errno_text(sniffed[i].error)));
      } else if (!add_if_shard(tree.root, key_of(i), sniffed[i])) {
        found_.ignore(extension_of(name).empty() ? "without extension" : "." + extension_of(name));
      }
    }
    return has_images;
  }

  void open_shards(const std::string& first_path) {
    const std::string first_shard = shards_.path(0);
    const std::optional<DatasetFormat> format = by_content_ ? by_content_ : by_name_;
    if (!format) throw UsageError(fmt::format("{}: {}", first_shard, kLfsPointerProblem));
    Dataset& dataset = found_.dataset;
    note_splits_of_shards();
    dataset.format = *format;
    dataset.files = shards_.size();
    dataset.classes.clear();
    dataset.reader = format_of(*format).open(std::move(shards_), options_, dataset.notes);
    if (dataset.reader->units().empty()) throw UsageError(first_path + ": the shards are empty");
    const auto reason = why_no_samples(*dataset.reader, store_);
    if (!reason && !options_.opaque) add_shard_notes(options_, dataset);
    if (!reason) return;
    const std::string path = dataset.reader->path(0);
    if (can_be_read_opaquely(format_of(*format), path)) throw NoImagesError(path + ": " + *reason);
    throw UsageError(path + ": " + *reason);
  }

  bool can_be_read_opaquely(const Format& format, const std::string& path) const {
    ShardOptions opaque = options_;
    opaque.opaque = true;
    FileTable shard;
    shard.add("", path);
    std::vector<std::string> unwanted_notes;
    return !why_no_samples(*format.open(std::move(shard), opaque, unwanted_notes), store_);
  }

  const ShardOptions& options_;
  const Store& store_;
  Findings found_;
  std::vector<FolderTree> trees_;
  FileTable shards_;
  std::set<std::string> folders_seen_;
  std::string foreign_;  // The first file of a kind that is not supported, with that kind.
  std::optional<DatasetFormat> by_content_;
  std::optional<DatasetFormat> by_name_;
};

}  // namespace

Dataset open_dataset(const std::vector<std::string>& paths, const ShardOptions& options) {
  if (paths.empty()) throw UsageError("no data was given");
  const Instant start = Clock::now();
  const std::shared_ptr<const Store> store = store_of(paths.front());
  for (const std::string& path : paths) {
    if (store_of(path) != store)
      throw UsageError(path + ": all paths of a data set must lie in one store");
  }
  ShardOptions with_store = options;
  if (!with_store.store) with_store.store = store;
  Finder finder(with_store);
  for (const std::string& pattern : paths) {
    for (const std::string& path : expand_pattern(*with_store.store, pattern)) finder.add(path);
  }
  Dataset dataset = finder.finish(paths.front());
  dataset.list_seconds = seconds_since(start);
  return dataset;
}

bool looks_like_dataset(const std::string& folder) {
  namespace fs = std::filesystem;
  std::error_code error;
  fs::recursive_directory_iterator entry(folder,
                                         fs::directory_options::skip_permission_denied |
                                             fs::directory_options::follow_directory_symlink,
                                         error);
  for (int seen = 0; !error && entry != end(entry) && seen < 20000;
       entry.increment(error), ++seen) {
    const std::string name = entry->path().filename();
    if (entry.depth() > 0 || is_litter(name)) entry.disable_recursion_pending();
    if (!is_litter(name) && (has_image_extension(name) || has_shard_name(name))) return true;
  }
  return false;
}

}  // namespace feedbench

#include "feedbench/readers/dataset.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>

#include "feedbench/core/image_format.h"
#include "feedbench/core/parallel.h"
#include "feedbench/core/text.h"
#include "feedbench/readers/file_names.h"
#include "feedbench/readers/image_file_reader.h"
#include "readers/byte_stream.h"
#include "readers/layouts/folders/class_folders.h"
#include "readers/layouts/list/file_list.h"
#include "readers/sniff.h"

namespace feedbench {
namespace {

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
      : options_(options), store_(*options.store), found_{store_} {}

  void add(const std::string& path) {
    const EntryStatus status = store_.status(path);
    if (status.error != 0) throw UsageError(fmt::format("{}: {}", path, errno_text(status.error)));
    if (status.kind == EntryKind::folder) {
      found_.add_root(path);
      found_.dataset.folders.push_back(path);
      add_tree({with_slash(path), walk_folders(store_, with_slash(path))});
    } else if (status.kind == EntryKind::file) {
      add_file(path);
    } else {
      throw UsageError(path + ": not a folder or a regular file");
    }
  }

  Dataset finish(const std::string& first_path) {
    add_class_folders(std::move(trees_), found_);
    if (found_.images.size() > 0 && shards_.size() > 0)
      throw UsageError(first_path + ": give either images or shards, not both");
    if (shards_.size() > 0) {
      open_shards(first_path);
    } else if (found_.images.size() > 0) {
      found_.dataset.files = found_.images.size();
      found_.dataset.reader = std::make_shared<ImageFileReader>(std::move(found_.images));
    } else {
      throw UsageError(first_path + ": no images or shards" + what_else_there_is());
    }
    return std::move(found_.dataset);
  }

 private:
  std::string what_else_there_is() const {
    constexpr std::size_t kKindsNamed = 6;
    if (found_.dataset.ignored == 0) return ": it holds no files";
    std::vector<std::string> kinds;
    for (const auto& [kind, count] : found_.ignored_by_kind) {
      if (kinds.size() < kKindsNamed) kinds.push_back(fmt::format("{} {}", count, kind));
    }
    return fmt::format(" among its {} entries ({})", found_.dataset.ignored,
                       fmt::join(kinds, ", "));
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
    } else if (!add_if_shard(folder, name, file)) {
      throw UsageError(fmt::format("{}: not an image, a list of images, or a {} shard", path,
                                   titles_of(shard_formats(), "or")));
    }
    found_.add_root(folder);
  }

  // A file that is named as a shard stays one whatever it holds, so that its damage is reported.
  bool add_if_shard(const std::string& root, const std::string& key, const Sniffed& file) {
    if (file.kind == FileKind::empty) {
      found_.ignore("empty");
      return true;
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
    dataset.format = *format;
    dataset.files = shards_.size();
    dataset.classes.clear();
    dataset.reader = format_of(*format).open(std::move(shards_), options_, dataset.notes);
    if (dataset.reader->units().empty()) throw UsageError(first_path + ": the shards are empty");
    const auto reason = why_no_samples(*dataset.reader, store_);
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
  for (const std::string& path : paths) finder.add(path);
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

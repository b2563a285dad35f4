#include "feedbench/readers/dataset.h"

#include <deque>
#include <filesystem>

#include "feedbench/core/address.h"
#include "feedbench/core/image_format.h"
#include "feedbench/readers/file_names.h"
#include "feedbench/store/dataset_store.h"
#include "readers/finder.h"
#include "readers/folder_walk.h"
#include "readers/patterns.h"

namespace feedbench {

Dataset open_dataset(const std::vector<std::string>& paths, const ShardOptions& options) {
  if (paths.empty()) throw UsageError("no data was given");
  const Instant start = Clock::now();
  const auto store = std::make_shared<DatasetStore>();
  for (const std::string& path : paths) {
    if (store->store_for(path) != store->store_for(paths.front()))
      throw UsageError(without_secrets(path) + ": all paths of a data set must lie in one store");
  }
  ShardOptions complete = options;
  if (!complete.store) complete.store = store;
  for (std::string* folder : {&complete.images, &complete.indexes, &complete.masks})
    *folder = complete.store->path_for(*folder);
  if (!complete.masks.empty() && complete.store->status(complete.masks).kind != EntryKind::folder)
    throw UsageError(complete.masks + ": not a folder, so it cannot hold the masks");
  Dataset dataset;
  try {
    dataset = find_dataset(paths, complete);
  } catch (const Error&) {
    store->finish_opening();  // A failure of the store is the cause of whatever followed it.
    throw;
  }
  if ((options.frame_step != 1 || options.clip != 1) && dataset.reader->groups() == nullptr) {
    throw UsageError(without_secrets(paths.front()) + ": it is not video, so leave out " +
                     option_name("frame_step and clip", "--frame-step and --clip"));
  }
  for (std::string& note : store->finish_opening()) dataset.notes.push_back(std::move(note));
  dataset.list_seconds = seconds_since(start);
  return dataset;
}

std::vector<std::string> find_some_files(const Store& store, const std::string& path,
                                         std::size_t most) {
  std::vector<std::string> files;
  std::deque<std::string> folders;
  for (const std::string& found : expand_pattern(store, path)) {
    if (files.size() == most) break;
    const EntryStatus status = files.empty() ? store.status(found) : EntryStatus();
    if (status.error != 0) throw UsageError(found + ": " + errno_text(status.error));
    status.kind == EntryKind::folder ? folders.push_back(with_slash(found))
                                     : files.push_back(found);
  }
  constexpr int kMostFolders = 16;
  for (int listed = 0; !folders.empty() && files.size() < most && listed < kMostFolders; ++listed) {
    const std::string folder = std::move(folders.front());
    folders.pop_front();
    // Depth first, since files may lie only far down.
    store.list(folder, [&](std::string_view name, EntryKind kind) {
      if (kind == EntryKind::folder && !is_litter(name))
        folders.push_front(folder + std::string(name) + "/");
      if (kind == EntryKind::file && files.size() < most)
        files.push_back(folder + std::string(name));
    });
  }
  return files;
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

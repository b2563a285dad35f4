#include "feedbench/readers/dataset.h"

#include <filesystem>

#include "feedbench/core/image_format.h"
#include "feedbench/readers/file_names.h"
#include "readers/finder.h"

namespace feedbench {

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
  Dataset dataset = find_dataset(paths, with_store);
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

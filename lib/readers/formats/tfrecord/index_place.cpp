#include "readers/formats/tfrecord/index_place.h"

#include <filesystem>

#include "feedbench/core/text.h"
#include "readers/folder_walk.h"

namespace feedbench::tfrecord {
namespace {

std::optional<std::string> index_path(const Store& store, const std::string& path,
                                      const std::string& folder) {
  const std::string named = folder.empty() ? path : folder + path.substr(path.rfind('/') + 1);
  for (std::string tried :
       {named + ".idx", std::filesystem::path(named).replace_extension(".idx").string()}) {
    if (store.status(tried).error == 0) return tried;
  }
  return std::nullopt;
}

}  // namespace

std::optional<std::string> read_index_text(const Store& store, const std::string& path,
                                           const std::string& folder) {
  auto found = index_path(store, path, folder);
  if (!found && !folder.empty()) found = index_path(store, path, "");
  return found ? read_whole(store, *found) : std::nullopt;
}

std::string find_index_folder(const FileTable& shards, const ShardOptions& options) {
  if (shards.size() == 0) return "";
  const Store& store = *options.store;
  const std::string first = shards.path(0);
  if (!options.indexes.empty()) {
    if (index_path(store, first, with_slash(options.indexes))) return with_slash(options.indexes);
    throw UsageError(options.indexes + ": it holds no index for " + first);
  }
  if (index_path(store, first, "")) return "";
  // As in idx_files/, ../train_idx/ and ../idx_files/train/.
  const std::string shard_folder = first.substr(0, first.rfind('/') + 1);
  for (const std::string& parent : {shard_folder, shard_folder + "../"}) {
    for (const std::string& name : readable_subfolders_of(store, parent)) {
      const std::string lower = lower_case(name);
      if (lower.find("idx") == std::string::npos && lower.find("index") == std::string::npos &&
          lower.find("indices") == std::string::npos)
        continue;
      std::string folder = parent + name + "/";
      if (index_path(store, first, folder)) return folder;
      for (const std::string& below : readable_subfolders_of(store, folder)) {
        if (index_path(store, first, folder + below + "/")) return folder + below + "/";
      }
    }
  }
  return "";
}

}  // namespace feedbench::tfrecord

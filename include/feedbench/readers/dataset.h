#pragma once

#include <memory>
#include <string>
#include <vector>

#include "feedbench/readers/format.h"

namespace feedbench {

/// What was found at some paths.
struct Dataset {
  std::shared_ptr<const Reader> reader;
  DatasetFormat format = DatasetFormat::files;
  std::vector<std::string> classes;  ///< The top folders, in label order.
  /// The folders of this machine that hold the data, as absolute paths.
  std::vector<std::string> roots;
  /// Those of them that were given as folders, and are data throughout.
  std::vector<std::string> folders;
  std::size_t files = 0;           ///< Image files or shards.
  std::size_t ignored = 0;         ///< Entries that are not meant as samples.
  std::vector<std::string> notes;  ///< What the user should know. They hold no names.
  double list_seconds = 0;
};

/// Shards whose records can be read, but hold no images. `ShardOptions::opaque` opens them.
class NoImagesError : public UsageError {
 public:
  using UsageError::UsageError;
};

/// Lists `paths`: folders of images, images, text files that list images, shards or their folders.
/// It never writes. Throws UsageError if a path is missing or there is nothing to load, and Error
/// if a folder cannot be listed: a failure never passes for a smaller data set.
Dataset open_dataset(const std::vector<std::string>& paths, const ShardOptions& options = {});

/// Whether `folder` or a folder directly in it holds images or shards, going by their names.
bool looks_like_dataset(const std::string& folder);

}  // namespace feedbench

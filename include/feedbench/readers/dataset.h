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
  std::vector<std::string> classes;  ///< The top folders or a table's labels, in label order.
  /// The folders of this machine that hold the data, as absolute paths.
  std::vector<std::string> roots;
  /// Those of them that were given as folders, and are data throughout.
  std::vector<std::string> folders;
  std::size_t files = 0;           ///< Image files or shards.
  std::size_t ignored = 0;         ///< Entries that are not meant as samples.
  std::vector<std::string> notes;  ///< What the user should know. Names are a `quoted_name`.
  double list_seconds = 0;
  bool labels_are_listed = false;    ///< They come from a list or a table, and not from folders.
  std::vector<std::string> columns;  ///< A table's, besides those of the image and the label.
  bool is_unfinished = false;        ///< `prepare` wrote it, and has more to write.
};

/// Shards whose records can be read, but hold no images. `ShardOptions::opaque` opens them.
class NoImagesError : public UsageError {
 public:
  using UsageError::UsageError;
};

/// Lists `paths`: folders of images, images, lists or tables of images, shards or their folders. A
/// path that does not exist may be a pattern, with `*`, `?`, `[a-z]`, `{a,b}` or `{000..127}`.
/// It never writes. Throws UsageError if a path is missing or there is nothing to load, and Error
/// if a folder cannot be listed: a failure never passes for a smaller data set.
Dataset open_dataset(const std::vector<std::string>& paths, const ShardOptions& options = {});

/// Whether `folder` or a folder directly in it holds images or shards, going by their names.
bool looks_like_dataset(const std::string& folder);

}  // namespace feedbench

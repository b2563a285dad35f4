#pragma once

#include <algorithm>
#include <map>

#include "feedbench/readers/dataset.h"
#include "feedbench/readers/image_file_reader.h"

namespace feedbench {

/// Names the copies of some files: the start of each key gives way to `prefix`.
struct Renaming {
  std::size_t first_file;
  std::size_t end_file;
  std::size_t dropped_chars;
  std::string prefix;
};

/// What the paths of one data set have turned up so far. Layouts add their images here.
struct Findings {
  /// Notes a folder that holds data.
  void add_root(const std::string& folder) {
    const auto root = store.local_path(folder);
    if (root && std::count(dataset.roots.begin(), dataset.roots.end(), *root) == 0)
      dataset.roots.push_back(*root);
  }

  /// Counts entries that are not meant as samples.
  void ignore(const std::string& kind, std::size_t count = 1) {
    dataset.ignored += count;
    if (count > 0) ignored_by_kind[kind] += count;
  }

  void note(const std::string& text) {
    if (std::count(dataset.notes.begin(), dataset.notes.end(), text) == 0)
      dataset.notes.push_back(text);
  }

  const Store& store;
  const ShardOptions& options;
  Dataset dataset;
  FileTable images;
  std::map<std::string, std::size_t> ignored_by_kind;
  std::vector<ImageFileReader::Columns> columns;  ///< Of each table or detection set.
  /// The text labels of all tables, each with the number that it has in `images` until the end.
  std::map<std::string, std::int64_t> text_labels;
  bool has_taken_split = false;  ///< Of the path that is being added.
  std::vector<Renaming> renamings;
};

}  // namespace feedbench

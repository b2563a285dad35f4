#pragma once

#include <algorithm>
#include <map>

#include "feedbench/readers/dataset.h"

namespace feedbench {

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

  const Store& store;
  Dataset dataset;
  FileTable images;
  std::map<std::string, std::size_t> ignored_by_kind;
};

}  // namespace feedbench

#pragma once

#include "feedbench/readers/dataset.h"

namespace feedbench {

/// Finds the data set at some paths.
using DatasetFinder =
    std::function<Dataset(const std::vector<std::string>& paths, const ShardOptions& options)>;

/// What `find` gives, with labels that mean the same in every split of the data set. The other
/// splits are those at the same paths, or else lie beside the first one, as train/ does beside
/// val/.
Dataset with_classes_of_all_splits(const DatasetFinder& find, const std::vector<std::string>& paths,
                                   const ShardOptions& options);

}  // namespace feedbench

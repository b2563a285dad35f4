#pragma once

#include "feedbench/readers/dataset.h"

namespace feedbench {

/// `open_dataset`, once `options.store` is set.
Dataset find_dataset(const std::vector<std::string>& paths, const ShardOptions& options);

/// The image files in archives that `options.store` shows as folders, or in their
/// `inner_path`.
Dataset find_in_archives(const std::vector<std::string>& archives, const ShardOptions& options);

}  // namespace feedbench

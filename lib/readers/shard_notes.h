#pragma once

#include "feedbench/readers/dataset.h"

namespace feedbench {

/// Looks at the first records, and notes missing labels and keys with several images. Throws
/// UsageError for a label key that matches nothing there.
void add_shard_notes(const ShardOptions& options, Dataset& dataset);

}  // namespace feedbench

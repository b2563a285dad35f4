#pragma once

#include "readers/findings.h"

namespace feedbench {

/// Adds the images that the text file at `path` lists. Throws UsageError if none of its first
/// entries is there.
void add_file_list(const std::string& path, Findings& findings);

}  // namespace feedbench

#pragma once

#include "readers/findings.h"

namespace feedbench {

/// Adds the images of the list or the table at `path`. Throws UsageError if they cannot be found.
void add_file_list(const std::string& path, Findings& findings);

}  // namespace feedbench

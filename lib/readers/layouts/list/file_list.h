#pragma once

#include "readers/findings.h"

namespace feedbench {

/// Adds the images of the list or the table at `path`. Throws UsageError if they cannot be found.
/// Of a plain list, it takes only the entries that start with `only_below`.
void add_file_list(const std::string& path, Findings& findings, const std::string& only_below = "");

}  // namespace feedbench

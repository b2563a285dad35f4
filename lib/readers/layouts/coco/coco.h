#pragma once

#include "readers/findings.h"

namespace feedbench {

/// Adds the images of the COCO file at `path`. Throws UsageError.
void add_coco_set(const std::string& path, Findings& findings);

}  // namespace feedbench

#pragma once

#include "readers/layouts/layouts.h"

namespace feedbench {

/// Adds the images of the COCO file at `path`. Throws UsageError.
void add_coco_set(const std::string& path, Findings& findings);

/// A COCO file among the images or in annotations/, as Roboflow and CVAT export one.
std::optional<Reading> read_by_coco_file(FolderTree& tree, const FolderPlace& place,
                                         const Findings& findings);

}  // namespace feedbench

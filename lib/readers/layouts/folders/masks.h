#pragma once

#include "readers/layouts/layouts.h"

namespace feedbench {

/// Takes the masks out of the tree, and makes each a field of its image. They lie in a parallel
/// folder, or beside the image with a suffix or as a PNG of its name. If they lie outside the tree,
/// the place's `copy_root` is moved up to hold them.
void attach_masks(FolderTree& tree, FolderPlace& place, Findings& findings);

}  // namespace feedbench

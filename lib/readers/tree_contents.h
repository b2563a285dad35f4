#pragma once

#include "readers/folder_walk.h"
#include "readers/shard_set.h"

namespace feedbench {

/// Decides whether a tree's data are its images or its other files. True for images, which are then
/// those that the tree lists. Otherwise its shards go to `shards`, with keys from `key_root` on.
/// Throws Error if a file cannot be read.
bool take_images_or_shards(FolderTree& tree, const std::string& key_root, ShardSet& shards,
                           Findings& findings);

}  // namespace feedbench

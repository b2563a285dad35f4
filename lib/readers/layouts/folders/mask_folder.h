#pragma once

#include <map>

#include "readers/findings.h"
#include "readers/folder_walk.h"

/// Masks in a folder that is listed by itself, and paired with the images by their names.
namespace feedbench {

/// Removes the folder of ShardOptions::masks from the tree. False if there is no such option, or if
/// the images lie in that folder too.
bool take_out_given_masks(FolderTree& tree, const Findings& findings);

/// By the number of their image: those in ShardOptions::masks, in an output of `prepare`, or in a
/// folder beside the data, as set/masks is beside set/images. Throws UsageError.
std::multimap<std::size_t, AttachedFile> masks_from_folder(Findings& findings,
                                                           const ImageFileReader::Namer& namer);

}  // namespace feedbench

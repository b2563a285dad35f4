#pragma once

#include "readers/layouts/layouts.h"

/// Pascal VOC's folders, and its XML files in other places.
namespace feedbench {

/// JPEGImages beside Annotations or SegmentationClass; or several such sets, as in VOCdevkit.
std::optional<Declaration> declared_by_voc_folders(const std::string& root, const ListedFolder& top,
                                                   const FolderPlace& place, Findings& findings);

/// False, with nothing added, unless `path` is a list in the ImageSets of such a set.
bool add_voc_list(const std::string& path, Findings& findings);

/// Gives the images from number `first` on their boxes, if they have no labels, and each has an XML
/// file beside it or in a parallel folder "annotations".
void add_voc_files_near(std::size_t first, const FolderPlace& place, Findings& findings);

}  // namespace feedbench

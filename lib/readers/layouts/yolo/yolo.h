#pragma once

#include "readers/layouts/layouts.h"

namespace feedbench {

/// Adds the set that the YAML at `path` describes. Throws UsageError.
void add_yolo_set(const std::string& path, Findings& findings);

/// A YAML that describes a set which is there. Throws UsageError if several do and none is
/// data.yaml.
std::optional<Declaration> declared_by_yolo_yaml(const std::string& root, const ListedFolder& top,
                                                 const FolderPlace& place, Findings& findings);

/// A set without a YAML: images/ beside labels/ with YOLO's lines. Its splits are folders in both,
/// or folders that each hold both.
std::optional<Declaration> declared_by_yolo_folders(const std::string& root,
                                                    const ListedFolder& top,
                                                    const FolderPlace& place, Findings& findings);

}  // namespace feedbench

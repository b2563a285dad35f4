#pragma once

#include "readers/findings.h"

namespace feedbench {

/// Adds the set that the YAML at `path` describes. Throws UsageError.
void add_yolo_set(const std::string& path, Findings& findings);

/// The one among `names` in `folder` that describes a set which is there. Throws UsageError if
/// several do and none is data.yaml.
std::optional<std::string> find_yolo_yaml(const std::string& folder,
                                          const std::vector<std::string>& names,
                                          Findings& findings);

/// Adds a set without a YAML, if `folder` holds images/ and labels/ with text files. Its splits are
/// the folders in images/.
bool add_bare_yolo_set(const std::string& folder, Findings& findings);

}  // namespace feedbench

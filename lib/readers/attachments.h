#pragma once

#include <map>
#include <string>
#include <vector>

#include "readers/findings.h"

namespace feedbench {

/// What ImageFileReader::attach takes.
struct Attachments {
  std::multimap<std::size_t, AttachedFile> by_image;
  std::vector<std::string> mask_fields;
};

/// Once all images are found: the files that the layouts have attached to them, and the masks from
/// a folder of their own. Notes the images that lack a mask. Throws UsageError.
Attachments attachments_of(Findings& findings, const ImageFileReader::Namer& namer);

}  // namespace feedbench

#pragma once

#include "readers/layouts/folders/class_folders.h"

namespace feedbench {

/// Where top folders as classes are unlikely to be what the user means: what was seen, and what to
/// give instead.
std::vector<std::string> layout_notes(const FolderTree& tree);

/// For tables that lie beside images and are not read.
std::string note_on_tables(const std::vector<std::string>& tables);

}  // namespace feedbench

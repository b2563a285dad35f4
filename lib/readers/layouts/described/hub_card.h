#pragma once

#include "readers/layouts/layouts.h"

namespace feedbench {

/// The `configs` in the README.md of a Hugging Face repository: the files of one configuration's
/// split. Throws UsageError if it has several and neither the options nor the card choose.
std::optional<Declaration> declared_by_hub_card(const std::string& root, const ListedFolder& top,
                                                const FolderPlace& place, Findings& findings);

}  // namespace feedbench

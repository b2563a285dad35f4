#pragma once

#include "feedbench/result/result.h"
#include "report/document.h"

namespace feedbench {

Document document_of(const Result& result);

/// Named facts about the machine, the mounts, the data and the settings, for showing and for
/// comparing.
std::vector<std::pair<std::string, std::string>> facts_of(const Result& result);

/// Whether the passes read from more than one mount.
bool has_several_mounts(const Result& result);

}  // namespace feedbench

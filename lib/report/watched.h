#pragma once

#include "feedbench/result/result.h"
#include "report/document.h"

namespace feedbench {

/// The training loop if it was seen, and then the system around it.
std::vector<Section> watched_sections(const Result& result, const Watched& watched);

}  // namespace feedbench

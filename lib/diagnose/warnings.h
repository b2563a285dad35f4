#pragma once

#include "feedbench/result/result.h"

namespace feedbench {

/// The ids of what may have bent the figures of `pass`, whose shares of the ceilings are set.
std::vector<const char*> warnings_of(const Result& result, const Pass& pass);

}  // namespace feedbench

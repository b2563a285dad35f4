#pragma once

#include "feedbench/result/result.h"

namespace feedbench {

/// What may have bent the figures of `pass`, whose shares of the ceilings are set.
std::vector<std::string> warnings_of(const Result& result, const Pass& pass);

}  // namespace feedbench

#pragma once

#include "feedbench/result/result.h"

namespace feedbench {

/// Names each pass's bottleneck, with its evidence and warnings, and writes the verdict and the
/// advice. A pure function of the measurements in `result`: docs/verdict.md gives the rules.
void diagnose(Result& result);

/// Whether a watched program waits for storage, and only its busiest mount's ceilings can say why.
bool needs_ceilings(const Result& result);

/// Whether the page cache can hold the whole data set beside a training run. Unset without one.
std::optional<bool> fits_in_memory(const Result& result);

}  // namespace feedbench

#pragma once

#include "feedbench/result/result.h"

namespace feedbench {

/// Writes the verdict and the advice of a watched program into `result`.
void diagnose_watched(Result& result, const Watched& watched);

}  // namespace feedbench

#pragma once

#include "feedbench/result/result.h"

namespace feedbench {

/// Best first.
std::vector<Advice> advise(const Result& result, const Case& baseline);

/// The one for the verdict: of those that are about as good as the best, that with the fewest
/// steps. Null if none has a rate.
const Advice* simplest_good_advice(const std::vector<Advice>& advice);

}  // namespace feedbench

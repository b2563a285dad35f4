#pragma once

#include "diagnose/rules.h"

namespace feedbench {

/// For a watched DataLoader: what can be changed on this machine, best first, and then what to buy.
std::vector<Advice> advise_training(const Result& result, const Evidence& evidence,
                                    Bottleneck bottleneck);

}  // namespace feedbench

#pragma once

#include "feedbench/decode/transform.h"

namespace feedbench {

/// Throws UsageError, with the step's name.
void check_steps(const Transform& transform);

}  // namespace feedbench

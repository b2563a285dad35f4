#pragma once

#include "feedbench/decode/steps.h"
#include "python/binding.h"

namespace feedbench {

/// From a dictionary of feedbench/_compose.py.
Step step_from(const py::dict& given);

}  // namespace feedbench

#pragma once

#include <pybind11/pybind11.h>

#include "feedbench/decode/steps.h"

namespace feedbench {

/// From a dictionary of feedbench/_compose.py.
Step step_from(const pybind11::dict& given);

}  // namespace feedbench

#pragma once

#include "python/binding.h"

namespace feedbench {

/// The kernels and the read-ahead that feedbench.speedup is built on.
void define_speedup(py::module_& module);

}  // namespace feedbench

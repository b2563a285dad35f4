#pragma once

#include <pybind11/pybind11.h>

namespace feedbench {

/// The kernels, the shared memory and the read-ahead that feedbench.speedup is built on.
void define_speedup(pybind11::module_& module);

}  // namespace feedbench

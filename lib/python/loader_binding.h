#pragma once

#include <pybind11/pybind11.h>

namespace feedbench {

namespace py = pybind11;

using WithoutGil = py::call_guard<py::gil_scoped_release>;

/// Adds the classes Loader and RgbDecoder.
void define_loader(py::module_& module);

}  // namespace feedbench

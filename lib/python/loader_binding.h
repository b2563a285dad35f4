#pragma once

#include <pybind11/pybind11.h>

namespace feedbench {

namespace py = pybind11;

using WithoutGil = py::call_guard<py::gil_scoped_release>;

/// Adds the classes Loader and RgbDecoder.
void define_loader(py::module_& module);

/// Python handles signals only between its own steps, so a long wait calls this.
inline void raise_pending_signal() {
  const py::gil_scoped_acquire held;
  if (PyErr_CheckSignals() != 0) throw py::error_already_set();
}

}  // namespace feedbench

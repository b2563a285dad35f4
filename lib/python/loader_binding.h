#pragma once

#include "python/binding.h"

namespace feedbench {

/// Adds the classes Loader and RgbDecoder.
void define_loader(py::module_& module);

}  // namespace feedbench

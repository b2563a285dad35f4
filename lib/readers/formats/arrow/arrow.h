#pragma once

#include "feedbench/readers/format.h"

namespace feedbench {

/// Arrow's IPC streams and files, with a column of encoded images.
Format arrow_format();

}  // namespace feedbench

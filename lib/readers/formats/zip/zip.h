#pragma once

#include "feedbench/readers/format.h"

namespace feedbench {

/// Zip archives of anything that a folder of images can hold.
Format zip_format();

}  // namespace feedbench

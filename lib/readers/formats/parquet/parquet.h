#pragma once

#include "feedbench/readers/format.h"

namespace feedbench {

/// Parquet files with a column of encoded images.
Format parquet_format();

}  // namespace feedbench

#pragma once

#include "feedbench/readers/format.h"

namespace feedbench {

/// LMDB databases of images or of Caffe's Datum. They are read as files: no lock is taken.
Format lmdb_format();

}  // namespace feedbench

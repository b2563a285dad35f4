#pragma once

#include "feedbench/core/limits.h"
#include "feedbench/core/record.h"

namespace feedbench::lmdb {

/// A bare image, or Caffe's Datum with its label: encoded, or as planes of BGR or grey. Anything
/// else gives a problem that says what it is.
Record parse_value(Bytes value, const Limits& limits);

}  // namespace feedbench::lmdb

#pragma once

#include "feedbench/loader/loader.h"
#include "feedbench/readers/dataset.h"

namespace feedbench {

/// A sample has a field that would not fit its resized image. It is no Error, so that it ends the
/// conversion and the sample is not just skipped.
class UnmovableField : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// `resizing` with decoders that take all of a sample along: its masks, other images, boxes and
/// annotations. A sample that is itself a mask becomes a PNG. `source` outlives them.
LoaderOptions with_moving_fields(LoaderOptions resizing, const Dataset& source);

}  // namespace feedbench

#pragma once

#include "feedbench/suite/suite.h"

namespace feedbench {

/// One frame of a camera, in seconds on one clock.
struct PlayedFrame {
  double due = 0;
  double begun = 0;
  double resizing = 0;  ///< How long that took.
  double ready = 0;
};

/// Passes `frames` through a detector that takes all that are ready, up to `batch`, whenever it is
/// free. A frame is late if that ends more than `period` seconds after it was due. Pure.
LiveStreams detect(std::vector<PlayedFrame> frames, const Accelerator& detector, int batch,
                   double period);

}  // namespace feedbench

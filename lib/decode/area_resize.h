#pragma once

#include <vector>

#include "decode/placement.h"
#include "decode/planes.h"

namespace feedbench {

/// Shrinks as cv::INTER_AREA does, one value at a time, so that it costs what that does.
class AreaResize {
 public:
  /// Crops and shrinks, and leaves in `place` what is still to do. The result lasts until the next
  /// call.
  Planes shrink(const Planes& planes, Placement& place);

 private:
  std::vector<std::uint8_t> pixels_;
};

}  // namespace feedbench

#pragma once

#include <memory>

#include "decode/placement.h"
#include "decode/planes.h"
#include "feedbench/decode/image_header.h"

namespace feedbench {

/// One image at a time, for the `opencv` decoder. In a build without it, `decode` throws Error.
class OpenCvImage {
 public:
  OpenCvImage();
  ~OpenCvImage();

  /// Decodes at full size, as stored, and returns any warning. `bits` is Transform's. Throws Error.
  std::string decode(Bytes image, const ImageHeader& header, int bits);
  int width() const;
  int height() const;

  /// Crops and resizes with cv::resize, and leaves in `place` only the turning still to do.
  void resize(Placement& place);

  /// Valid until the next call.
  Planes planes();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace feedbench

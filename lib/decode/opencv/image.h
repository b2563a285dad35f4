#pragma once

#include <memory>

#include "decode/opencv/plugin.h"
#include "decode/planes.h"
#include "feedbench/decode/image_header.h"

namespace feedbench {

/// One image at a time, for the `opencv` decoder, and only if `why_no_opencv` is empty.
class OpenCvImage {
 public:
  /// Decodes at full size, as stored, and returns any warning. `bits` is Transform's. Throws Error.
  std::string decode(Bytes image, const ImageHeader& header, int bits);
  int width() const { return codec_->width(); }
  int height() const { return codec_->height(); }

  void resize(Placement& place) { codec_->resize(place); }

  /// Valid until the next call.
  Planes planes();

 private:
  std::unique_ptr<OpenCvCodec> codec_;
  Buffer planes_;
};

}  // namespace feedbench

#pragma once

#include <string>

#include "feedbench/core/buffer.h"

namespace feedbench {

struct JpegOptions {
  int quality = 90;
  int chroma_step_x = 2;  ///< 2 and 2 is 4:2:0; 2 and 1 is 4:2:2; 1 and 1 is 4:4:4.
  int chroma_step_y = 2;
  bool progressive = false;
  int restart_interval = 0;  ///< In MCUs; 0 for none.
  bool grey = false;
};

/// Encodes interleaved RGB. Any thread may call it. Throws Error.
std::string encode_jpeg(Bytes rgb, int width, int height, const JpegOptions& options = {});

}  // namespace feedbench

#pragma once

#include <optional>
#include <string>

#include "decode/placement.h"
#include "feedbench/core/buffer.h"

namespace feedbench {

/// All our calls to OpenCV. Its hundred libraries take a quarter of a second to load, so these are
/// built as a plugin that only the `opencv` decoder loads. It links nothing of ours.
class OpenCvCodec {
 public:
  virtual ~OpenCvCodec() = default;

  /// Returns OpenCV's complaint, if it has one. After any failure the width is 0.
  virtual std::string decode(Bytes image, bool with_alpha) = 0;
  /// Makes that three channels of 8 bits. Returns its largest value if it had 16.
  virtual std::optional<unsigned> narrow(int bits) = 0;
  virtual int width() const = 0;
  virtual int height() const = 0;

  /// Crops and resizes with cv::resize, and leaves in `place` only the turning still to do.
  virtual void resize(Placement& place) = 0;
  /// Writes the planes R, G and B, one after the other.
  virtual void split(std::uint8_t* planes) const = 0;
};

/// The plugin's one entry. The caller owns the result.
extern "C" OpenCvCodec* feedbench_new_opencv_codec();

/// The plugin's file, which this library carries so that it is found wherever a program is moved.
/// Empty in a build without OpenCV.
Bytes opencv_plugin_file();

}  // namespace feedbench

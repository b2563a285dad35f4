#pragma once

#include "decode/dc_decoder.h"
#include "decode/placement.h"
#include "decode/progressive_dc.h"
#include "decode/raster/raster.h"
#include "decode/scaled_decoder.h"

namespace feedbench {

/// Decodes a JPEG into planes, as small and as little of it as a Placement allows.
/// Flawless files take our own decoders if they are baseline or wanted at 1/8, and all others
/// libjpeg-turbo.
class JpegDecoder {
 public:
  JpegDecoder() { info_.err = errors_.manager(); }
  JpegDecoder(const JpegDecoder&) = delete;
  JpegDecoder& operator=(const JpegDecoder&) = delete;
  ~JpegDecoder() { jpeg_destroy_decompress(&info_); }

  /// The planes last until the next call, and hold pixels only where `place` looks. Throws Error.
  Planes decode(Bytes image, const Placement& place);

  /// As the usual libraries do it: all of it, by libjpeg, into RGB. Throws Error.
  Planes decode_plainly(Bytes image, Raster& raster);
  /// Has libjpeg read all of the image, and returns its warning. Throws Error.
  std::string verify(Bytes image);

  /// libjpeg's first warning about the latest image; empty if it had none.
  std::string warning() const { return errors_.warning(); }

 private:
  void read_header(Bytes image);
  bool decode_ourselves(Bytes image, const Placement& place, Planes& planes);
  Planes read_raw(Bytes image, const Placement& place);
  Planes read_converted();

  JpegErrors errors_;
  jpeg_decompress_struct info_{};
  baseline::Frame frame_;
  baseline::DcDecoder dc_decoder_;
  baseline::ProgressiveDcDecoder progressive_decoder_;
  baseline::ScaledDecoder scaled_decoder_;
  std::array<Buffer, 3> pixels_;
};

}  // namespace feedbench

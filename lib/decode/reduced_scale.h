#pragma once

#include "decode/dc_decoder.h"
#include "decode/scaled_decoder.h"
#include "feedbench/pixels/operations.h"

namespace feedbench::baseline {

/// Does JpegFile::decode_reduced, for a frame in grey or YCbCr.
class ReducedDecoder {
 public:
  std::optional<pixels::Image> decode(const Frame& frame, const pixels::Region& region,
                                      pixels::Size size, Interpolation filter);

 private:
  DcDecoder dc_decoder_;
  ScaledDecoder scaled_decoder_;
};

}  // namespace feedbench::baseline

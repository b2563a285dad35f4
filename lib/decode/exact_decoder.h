#pragma once

#include "decode/block_reader.h"
#include "decode/frame.h"
#include "decode/idct.h"
#include "feedbench/pixels/image.h"

namespace feedbench::baseline {

/// Decodes a part of a frame to the pixels that libjpeg-turbo gives by default: with its accurate
/// integer IDCT, and its triangle filter for subsampled chroma.
class ExactDecoder {
 public:
  /// False if libjpeg would refuse the frame's codes, or would upsample in another way.
  bool suits(const Frame& frame);

  /// Grey, or Y, Cb and Cr at full size. Unset for a flaw.
  std::optional<pixels::Image> decode(const Frame& frame, const pixels::Region& region);

 private:
  bool transform_run(const Frame& frame, std::span<std::int16_t* const> mcus, std::size_t row,
                     std::size_t column, std::span<pixels::Image> planes) const;

  BlockReader reader_;
  std::array<PairedQuantisers, 3> quantisers_{};
};

}  // namespace feedbench::baseline

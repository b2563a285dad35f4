#pragma once

#include "decode/block_reader.h"
#include "decode/frame.h"
#include "decode/idct.h"
#include "decode/placement.h"
#include "decode/planes.h"

namespace feedbench::baseline {

/// Decodes at full, half or quarter scale, to within a level or two of libjpeg.
class ScaledDecoder {
 public:
  /// `divisor` is 1, 2 or 4. Only what `x` and `y` cover is transformed, and little below is read.
  /// The planes last until the next call. False for anything unusual or damaged.
  bool decode(const Frame& frame, unsigned divisor, const Extent& x, const Extent& y,
              Planes& planes);

 private:
  struct Output {
    std::size_t across = 8;  // Pixels per block.
    std::size_t down = 8;
    std::size_t stride = 0;
    Multipliers multipliers{};
    Buffer pixels;
  };

  void lay_out(const Frame& frame, unsigned divisor, Planes& planes);
  void transform_run(const Frame& frame, std::size_t row, std::size_t column,
                     std::span<std::int16_t* const> mcus);

  BlockReader reader_;
  std::array<Output, 3> outputs_;
};

}  // namespace feedbench::baseline

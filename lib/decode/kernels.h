#pragma once

#include "decode/filter.h"
#include "decode/planes.h"
#include "feedbench/decode/transform.h"

namespace feedbench {

/// Resizes each plane, converts the colour, and writes the tensor, a row at a time so that nothing
/// in between leaves the L1 cache.
struct ResampleJob {
  struct Channel {
    Plane plane;
    const Filter* down = nullptr;
    const Filter* across = nullptr;
    const PackedFilter* packed = nullptr;  ///< `across`, for `kernel_lanes()`.
  };

  std::array<Channel, 3> channels;
  Colour colour = Colour::rgb;
  const Transform* transform = nullptr;
  std::uint8_t* tensor = nullptr;
  int left = 0;  ///< Where the resized image starts in the tensor.
  int top = 0;
  Buffer* scratch = nullptr;
  ColourMatrix matrix;
};

/// 32-bit lanes in the vectors that `resample` uses on this CPU.
std::size_t kernel_lanes();

void resample(const ResampleJob& job);

/// The same in plain C++, to within one level: for CPUs without SIMD, and as the tests' reference.
void resample_scalar(const ResampleJob& job);

/// Writes one value of 0 to 255 into the tensor.
void store_value(const Transform& transform, std::uint8_t* tensor, int x, int y,
                 std::size_t channel, float value);

/// A normalised value is `value * gain + bias`.
inline float gain_of(const Transform& transform, std::size_t channel) {
  return 1 / (255 * transform.deviation[channel]);
}
inline float bias_of(const Transform& transform, std::size_t channel) {
  return -transform.mean[channel] / transform.deviation[channel];
}

/// After both passes a value carries this many fraction bits: 6 from going down, 14 from going
/// across.
inline constexpr float kResampledUnit = 1 << 20;

}  // namespace feedbench

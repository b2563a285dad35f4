#pragma once

#include <vector>

#include "feedbench/pixels/image.h"

/// The loops that a compiler cannot vectorise by itself. Each works on one channel.
namespace feedbench::pixels {

/// A resize along one axis. Its weights have 22 fraction bits, and come in pairs for neighbouring
/// pixels. Vectors multiply 16 bits, so each weight is split into its low 8 bits and the rest.
struct Taps {
  static constexpr int kFractionBits = 22;

  struct Pair {
    std::array<std::int16_t, 2> high;
    std::array<std::int16_t, 2> low;
  };

  int steps = 0;           ///< Pairs for each output. Those past the image's edge are 0.
  std::vector<int> first;  ///< Each output's first pixel. Across, it is even.
  std::vector<Pair> pairs;
};

/// `out` is as high as `in`, and `taps` has outputs up to the next multiple of 16.
void resize_across(const Image& in, const Taps& taps, Image&& out);
void resize_down(const Image& in, const Taps& taps, Image&& out);

void look_up_bytes(const Image& in, const std::uint8_t* table, Image&& out);
void store_floats(const Image& in, const float* table, float* out, bool around_caches);

}  // namespace feedbench::pixels

#pragma once

#include <array>
#include <cstdint>

#include "feedbench/core/names.h"

namespace feedbench {

/// Pillow's filters, in the order of its numbers for them.
enum class Interpolation : std::uint8_t { nearest, lanczos, bilinear, bicubic, box, hamming };
template <>
struct NamesOf<Interpolation> {
  static constexpr std::array kNames = {"nearest", "lanczos", "bilinear",
                                        "bicubic", "box",     "hamming"};
};

}  // namespace feedbench

#pragma once

#include <cstdint>
#include <string>

#include "feedbench/core/names.h"

namespace feedbench {

enum class SyntheticKind : std::uint8_t {
  imagenet,  ///< Mostly 500 x 375 at high quality, about 110 kB.
  camera,    ///< 6000 x 4000, about 5.5 MB.
};
template <>
struct NamesOf<SyntheticKind> {
  static constexpr std::array kNames = {"imagenet", "camera"};
};

/// "imagenet" or "camera". Throws UsageError.
SyntheticKind parse_synthetic_kind(const std::string& name);

/// A JPEG that is as large and as costly to decode as a real photo of that kind, and differs for
/// every seed. Any thread may call it.
std::string make_synthetic_jpeg(SyntheticKind kind, std::uint64_t seed);

}  // namespace feedbench

#pragma once

#include <cstdint>
#include <string>

#include "feedbench/core/names.h"
#include "feedbench/result/workload.h"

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

/// The codec that `make_image_like` writes for `kind`: its own, or one that costs about as much.
std::string codec_like(const SampleKind& kind);

/// An image with the dimensions and the coding of `kind`, and a little under its bytes where a
/// photo can be. It differs for every seed. Any thread may call it.
std::string make_image_like(const SampleKind& kind, std::uint64_t seed);

}  // namespace feedbench

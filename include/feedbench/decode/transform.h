#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "feedbench/core/names.h"
#include "feedbench/decode/steps.h"

namespace feedbench {

/// How an image of any shape becomes one of the output's shape.
enum class Fit : std::uint8_t {
  stretch,
  crop,         ///< The largest centred part with the output's shape.
  pad,          ///< All of it, centred on grey (114), as YOLO's letterbox.
  random_crop,  ///< torchvision's RandomResizedCrop (8% to 100%, 3:4 to 4:3) and a random mirror.
};

enum class DataType : std::uint8_t { float32, uint8 };
enum class Layout : std::uint8_t { nchw, nhwc };

template <>
struct NamesOf<Fit> {
  static constexpr std::array kNames = {"stretch", "crop", "pad", "random-crop"};
};
template <>
struct NamesOf<DataType> {
  static constexpr std::array kNames = {"float32", "uint8"};
};
template <>
struct NamesOf<Layout> {
  static constexpr std::array kNames = {"nchw", "nhwc"};
};

/// The tensor that each image becomes. Channels are R, G, B, and resizing is antialiased.
struct Transform {
  static constexpr int kLargestSide = 16384;
  static constexpr double kLeastCropShare = 0.01;

  int width = 256;
  int height = 256;
  Fit fit = Fit::stretch;
  DataType type = DataType::float32;
  Layout layout = Layout::nchw;
  /// float32 holds (value / 255 - mean) / deviation; uint8 holds the value itself.
  std::array<float, 3> mean = {0.485F, 0.456F, 0.406F};
  std::array<float, 3> deviation = {0.229F, 0.224F, 0.225F};
  bool upright = true;  ///< Apply the EXIF orientation.
  int bits = 16;        ///< The low bits that 16-bit images use. The top 8 of those are kept.
  /// With Fit::crop, the share of the shorter side that is kept: 0.875 for torchvision's
  /// Resize(256) and CenterCrop(224).
  double crop_share = 1;
  /// Read all of each image, so that damage shows even where the output needs nothing. It is
  /// slower.
  bool verifies = false;
  /// Geometry, then steps on 8-bit pixels, then erasing. Without geometry, `fit` stands for it.
  std::vector<Step> steps;

  /// The first of `steps`, if that is geometry; else null.
  const Step* geometry() const {
    return !steps.empty() && steps[0].is_geometry() ? steps.data() : nullptr;
  }
  Interpolation interpolation() const;

  std::size_t image_bytes() const {
    return std::size_t{3} * static_cast<std::size_t>(width) * static_cast<std::size_t>(height) *
           (type == DataType::float32 ? 4 : 1);
  }

  /// Throws UsageError for a size outside 1 to 16,384, bits outside 8 to 16, a deviation that is
  /// not positive, a crop share that is outside 0.01 to 1 or has no crop, and for steps that are
  /// out of order or out of range.
  void validate() const;
};

/// The shorter side that a stored copy needs to leave room for a crop of `side`: 256 for 224.
inline int shorter_side_for_crop(int side) { return (side * 8 + 6) / 7; }

}  // namespace feedbench

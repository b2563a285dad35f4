#include "feedbench/decode/transform.h"

#include <cmath>

#include "feedbench/core/error.h"
#include "feedbench/core/names.h"

namespace feedbench {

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

void Transform::validate() const {
  if (bits < 8 || bits > 16) throw UsageError("the significant bits must be from 8 to 16");
  if (std::min(width, height) < 1 || std::max(width, height) > kLargestSide) {
    throw UsageError("the output's width and height must be from 1 to 16384");
  }
  if (std::isnan(crop_share) || crop_share < kLeastCropShare || crop_share > 1)
    throw UsageError("the crop share must be from 0.01 to 1");
  if (crop_share < 1 && fit != Fit::crop)
    throw UsageError("a crop share needs " + option_name("fit=\"crop\"", "--fit crop"));
  for (std::size_t c = 0; c < 3; ++c) {
    if (!std::isfinite(mean[c]) || !std::isfinite(deviation[c]) || deviation[c] <= 0) {
      throw UsageError("each mean must be finite, and each deviation above 0");
    }
  }
}

std::string_view name_of(Fit fit) { return NamesOf<Fit>::kNames.at(static_cast<std::size_t>(fit)); }
std::string_view name_of(DataType type) {
  return NamesOf<DataType>::kNames.at(static_cast<std::size_t>(type));
}
std::string_view name_of(Layout layout) {
  return NamesOf<Layout>::kNames.at(static_cast<std::size_t>(layout));
}
Fit parse_fit(std::string_view name) { return parse_named<Fit>("fit", name); }
DataType parse_data_type(std::string_view name) { return parse_named<DataType>("data type", name); }
Layout parse_layout(std::string_view name) { return parse_named<Layout>("layout", name); }

}  // namespace feedbench

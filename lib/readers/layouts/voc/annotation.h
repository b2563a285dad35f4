#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "readers/layouts/box.h"

namespace feedbench {

/// What a Pascal VOC file says of one image.
struct VocAnnotation {
  /// Unset if `xml` is about something else. Throws Error, with the reason alone, if it is damaged.
  static std::optional<VocAnnotation> parse(std::string_view xml);

  double width = 0;  ///< 0 if it is not stated.
  double height = 0;
  std::vector<std::pair<std::string, Box>> objects;  ///< Each one's class, and its box in pixels.
};

}  // namespace feedbench

#pragma once

#include <cstddef>
#include <string_view>

/// The fields of a detection set's samples. Coordinates are fractions of the upright image.
namespace feedbench {

/// Floats, five for each object: class, x1, y1, x2, y2.
inline constexpr std::string_view kBoxesField = "boxes";
inline constexpr std::size_t kFloatsPerBox = 5;

/// Floats: x and y of each point of each object's polygon, if a YOLO sample has any.
inline constexpr std::string_view kPolygonsField = "polygons";

/// NAME with this after it holds the length of each list in the field NAME, if that is a list of
/// lists.
inline constexpr std::string_view kLengthsSuffix = ".lengths";

}  // namespace feedbench

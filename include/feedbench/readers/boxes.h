#pragma once

#include <cstddef>
#include <optional>
#include <string_view>

#include "feedbench/core/buffer.h"
#include "feedbench/core/fields.h"

/// The fields of a detection set's samples. Coordinates are fractions of the upright image.
namespace feedbench {

/// Floats, five for each object: class, x1, y1, x2, y2.
inline constexpr std::string_view kBoxesField = "boxes";
inline constexpr std::size_t kFloatsPerBox = 5;

/// What is left of `boxes` in an output that has the image at `frame`, in fractions of that output.
SampleField::Floats moved_boxes(const SampleField::Floats& boxes, const ImageFrame& frame);

/// Moves the kBoxesField among the fields, if they have one.
void move_box_field(Extras& extras, const ImageFrame& frame);

/// What the pixel coordinates of an annotation count in, if it gives its image that size, or 0 for
/// none. The size tells whether they are those of the upright image or of its stored pixels. One
/// that is neither is of an image that has since been resized.
PixelSpace pixel_space_of(Bytes image, double stated_width, double stated_height);

/// A field's values as boxes, also from the JSON list that a tar holds. Unset unless they are a
/// whole class and two corners in or near the image, for each object.
std::optional<SampleField::Floats> as_boxes(const SampleField& field);

/// The text of a Pascal VOC annotation.
inline constexpr std::string_view kVocField = "xml";
/// That of a copy of `width` x `height` which has the image at `frame`. Unset if `xml` is no such
/// annotation, or holds coordinates besides its boxes.
std::optional<std::string> moved_voc_annotation(std::string_view xml, Bytes image,
                                                const ImageFrame& frame, int width, int height);

/// Floats: x and y of each point of each object's polygon, if a YOLO sample has any.
inline constexpr std::string_view kPolygonsField = "polygons";

/// NAME with this after it holds the length of each list in the field NAME, if that is a list of
/// lists.
inline constexpr std::string_view kLengthsSuffix = ".lengths";

}  // namespace feedbench

#include "feedbench/readers/boxes.h"

#include <cmath>

#include "feedbench/core/error.h"
#include "feedbench/core/text.h"
#include "feedbench/decode/image_header.h"
#include "readers/layouts/box.h"

namespace feedbench {
namespace {

Box box_at(const SampleField::Floats& floats, std::size_t i) {
  return {floats[i], floats[i + 1], floats[i + 2], floats[i + 3], floats[i + 4]};
}

}  // namespace

SampleField::Floats moved_boxes(const SampleField::Floats& boxes, const ImageFrame& frame) {
  SampleField::Floats moved;
  for (std::size_t i = 0; i + kFloatsPerBox <= boxes.size(); i += kFloatsPerBox) {
    if (const auto box = box_at(boxes, i).moved_to(frame)) box->append_to(moved);
  }
  return moved;
}

void move_box_field(Extras& extras, const ImageFrame& frame) {
  for (SampleField& field : extras.fields) {
    if (const auto boxes = field.name == kBoxesField ? as_boxes(field) : std::nullopt)
      field.values = moved_boxes(*boxes, frame);
  }
}

PixelSpace pixel_space_of(Bytes image, double stated_width, double stated_height) {
  const bool is_stated = stated_width > 0 && stated_height > 0;
  const PixelSpace stated = is_stated ? PixelSpace{stated_width, stated_height} : PixelSpace();
  ImageHeader header;
  try {
    header = inspect_image(image, {.max_pixels = UINT64_MAX});
  } catch (const Error&) {
    return stated;  // Its decoder will name the problem.
  }
  const PixelSpace stored{static_cast<double>(header.width), static_cast<double>(header.height),
                          header.orientation};
  const PixelSpace upright = header.orientation >= 5 ? PixelSpace{stored.height, stored.width}
                                                     : PixelSpace{stored.width, stored.height};
  if (!is_stated) return upright;
  if (stated.width != upright.height || stated.height != upright.width ||
      upright.width == upright.height)
    return stated;
  // Without a turn to explain it, the exporter has mixed up the two.
  return header.orientation >= 5 ? stored : upright;
}

std::optional<SampleField::Floats> as_boxes(const SampleField& field) {
  SampleField::Floats floats;
  if (const auto* given = std::get_if<SampleField::Floats>(&field.values)) {
    floats = *given;
  } else {
    for (const auto& [name, text] : field.as_files()) {
      for (const std::string_view word : split(text, "[], \n"))
        floats.push_back(parse_number<float>(word).value_or(NAN));
    }
  }
  if (floats.size() % kFloatsPerBox != 0) return std::nullopt;
  // Labelling tools let boxes reach past the edge, but pixels are far larger.
  const auto is_near = [](double from, double to) { return from <= to && from <= 2 && to >= -1; };
  for (std::size_t i = 0; i < floats.size(); i += kFloatsPerBox) {
    const Box box = box_at(floats, i);
    if (box.label != std::round(box.label) || !is_near(box.x1, box.x2) || !is_near(box.y1, box.y2))
      return std::nullopt;
  }
  return floats;
}

}  // namespace feedbench

#include "readers/layouts/voc/annotation.h"

#include <fmt/format.h>

#include <cmath>
#include <pugixml.hpp>
#include <sstream>

#include "feedbench/core/error.h"
#include "feedbench/core/text.h"
#include "feedbench/readers/boxes.h"

namespace feedbench {
namespace {

std::optional<double> number_under(pugi::xml_node node, const char* name) {
  const auto number = parse_number<double>(trim(node.child_value(name)));
  return number && std::abs(*number) < 1e9 ? number : std::nullopt;
}

double coordinate_under(pugi::xml_node node, const char* name) {
  if (const auto number = number_under(node, name)) return *number;
  throw Error(fmt::format("an object has no number for its {}", name));
}

Box box_under(pugi::xml_node node) {
  return Box().between({coordinate_under(node, "xmin"), coordinate_under(node, "ymin")},
                       {coordinate_under(node, "xmax"), coordinate_under(node, "ymax")});
}

class VocMover {
 public:
  VocMover(const PixelSpace& space, const ImageFrame& frame, int width, int height)
      : space_(space), frame_(frame), width_(width), height_(height) {}

  // Of an object, or of a part of one. False if nothing of it is left.
  bool move(pugi::xml_node object, bool is_part) const {
    if (const pugi::xml_node node = object.child("bndbox")) {
      const auto box = box_under(node).in_fractions(space_).moved_to(frame_);
      if (!box) return false;
      // Its readers take whole numbers, and a box must keep some area.
      const Point from = {std::min(std::round(box->x1 * width_), width_ - 1),
                          std::min(std::round(box->y1 * height_), height_ - 1)};
      set(node, "xmin", "ymin", from);
      set(node, "xmax", "ymax",
          {std::max(box->x2 * width_, from.x + 1), std::max(box->y2 * height_, from.y + 1)});
    }
    if (const pugi::xml_node node = object.child("point")) {
      const Point point = frame_.to_output(
          space_.to_fractions(coordinate_under(node, "x"), coordinate_under(node, "y")));
      set(node, "x", "y", {point.x * width_, point.y * height_});
    }
    if (!is_part) move_all(object, "part");
    return true;
  }

  void move_all(pugi::xml_node parent, const std::string& tag) const {
    for (pugi::xml_node node = parent.child(tag.c_str()); !node.empty();) {
      const pugi::xml_node next = node.next_sibling(tag.c_str());
      if (!move(node, tag == "part")) parent.remove_child(node);
      node = next;
    }
  }

  static void set(pugi::xml_node node, const char* x, const char* y, Point point) {
    node.child(x).text() = std::llround(point.x);
    node.child(y).text() = std::llround(point.y);
  }

 private:
  PixelSpace space_;
  ImageFrame frame_;
  double width_;
  double height_;
};

}  // namespace

std::optional<VocAnnotation> VocAnnotation::parse(std::string_view xml) {
  pugi::xml_document document;
  if (const pugi::xml_parse_result parsed = document.load_buffer(xml.data(), xml.size()); !parsed)
    throw Error(fmt::format("it is damaged at byte {}: {}", parsed.offset, parsed.description()));
  const pugi::xml_node top = document.child("annotation");
  if (top.empty()) return std::nullopt;
  VocAnnotation found{number_under(top.child("size"), "width").value_or(0),
                      number_under(top.child("size"), "height").value_or(0)};
  for (const pugi::xml_node object : top.children("object"))
    found.objects.emplace_back(trim(object.child_value("name")), box_under(object.child("bndbox")));
  return found;
}

std::optional<std::string> moved_voc_annotation(std::string_view xml, Bytes image,
                                                const ImageFrame& frame, int width, int height) {
  pugi::xml_document document;
  document.load_buffer(xml.data(), xml.size());
  const pugi::xml_node top = document.child("annotation");
  const auto has_other_shapes = [](pugi::xml_node node) {
    const std::string_view tag = node.name();
    return tag == "polygon" || tag == "robndbox" || tag == "segm" || tag == "keypoints";
  };
  if (top.empty() || !top.find_node(has_other_shapes).empty()) return std::nullopt;
  const VocAnnotation stated = VocAnnotation::parse(xml).value_or(VocAnnotation());
  VocMover(pixel_space_of(image, stated.width, stated.height), frame, width, height)
      .move_all(top, "object");
  VocMover::set(top.child("size"), "width", "height", {1.0 * width, 1.0 * height});
  std::ostringstream text;
  document.save(text, "\t", pugi::format_default | pugi::format_no_declaration);
  return text.str();
}

}  // namespace feedbench

#include "feedbench/core/geometry.h"

#include <cmath>
#include <utility>

namespace feedbench {
namespace {

Point mirrored(Point point, int orientation) {
  if (orientation == 2 || orientation == 3 || orientation == 7 || orientation == 8)
    point.x = 1 - point.x;
  if (orientation == 3 || orientation == 4 || orientation == 6 || orientation == 7)
    point.y = 1 - point.y;
  return point;
}

Point transposed(Point point, int orientation) {
  return orientation >= 5 ? Point{point.y, point.x} : point;
}

// One step of Sutherland and Hodgman's clipping.
std::vector<Point> inside_edge(const std::vector<Point>& polygon, double Point::*axis,
                               double edge) {
  const auto is_inside = [&](Point point) {
    return edge == 0 ? point.*axis >= 0 : point.*axis <= edge;
  };
  std::vector<Point> kept;
  for (std::size_t i = 0; i < polygon.size(); ++i) {
    const Point from = polygon[i];
    const Point to = polygon[(i + 1) % polygon.size()];
    if (is_inside(from)) kept.push_back(from);
    if (is_inside(from) == is_inside(to) || from.*axis == edge || to.*axis == edge) continue;
    const double share = (edge - from.*axis) / (to.*axis - from.*axis);
    kept.push_back({std::lerp(from.x, to.x, share), std::lerp(from.y, to.y, share)});
    kept.back().*axis = edge;
  }
  return kept;
}

}  // namespace

Point to_stored(Point upright, int orientation) {
  return mirrored(transposed(upright, orientation), orientation);
}

Point to_upright(Point stored, int orientation) {
  return transposed(mirrored(stored, orientation), orientation);
}

Point ImageFrame::to_output(Point upright) const {
  const Point shown = to_stored(upright, orientation);
  return {left + shown.x * width, top + shown.y * height};
}

Point ImageFrame::from_output(Point output) const {
  return to_upright({(output.x - left) / width, (output.y - top) / height}, orientation);
}

std::vector<Point> clipped(std::vector<Point> polygon) {
  for (const auto axis : {&Point::x, &Point::y}) {
    for (const double edge : {0.0, 1.0}) polygon = inside_edge(polygon, axis, edge);
  }
  if (polygon.size() < 3) polygon.clear();
  return polygon;
}

double area_of(const std::vector<Point>& polygon) {
  double twice = 0;
  for (std::size_t i = 0; i < polygon.size(); ++i) {
    const Point next = polygon[(i + 1) % polygon.size()];
    twice += polygon[i].x * next.y - next.x * polygon[i].y;
  }
  return std::abs(twice) / 2;
}

}  // namespace feedbench

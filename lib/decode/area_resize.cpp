#include "decode/area_resize.h"

#include <algorithm>
#include <cmath>
#include <span>
#include "feedbench/core/buffer.h"

namespace feedbench {
namespace {

// What one pixel of the source gives to one of the output.
struct Overlap {
  int from;
  int to;
  float weight;
};

std::vector<Overlap> overlaps_of(const Extent& extent, double scale, int size, int outputs) {
  std::vector<Overlap> overlaps;
  const double step = extent.length * scale / outputs;
  for (int to = 0; to < outputs; ++to) {
    const double begin = extent.begin * scale + to * step;
    for (auto from = static_cast<int>(std::floor(begin)); from < begin + step; ++from) {
      const double shared = std::min(from + 1.0, begin + step) - std::max<double>(from, begin);
      overlaps.push_back({std::clamp(from, 0, size - 1), to, static_cast<float>(shared / step)});
    }
  }
  return overlaps;
}

// The planes go through the inner loop together, since each sum waits for the one before.
template <std::size_t Count>
void shrink_planes(std::span<const Plane, Count> planes, const Placement& place, int width,
                   int height, std::uint8_t* out) {
  const std::vector<Overlap> columns =
      overlaps_of(place.x, planes[0].scale_x, planes[0].width, width);
  const std::vector<Overlap> rows =
      overlaps_of(place.y, planes[0].scale_y, planes[0].height, height);
  std::vector<float> row(Count * width);
  std::vector<float> sums(row.size());
  for (std::size_t i = 0; i < rows.size(); ++i) {
    std::ranges::fill(row, 0.0F);
    std::array<const std::uint8_t*, Count> sources{};
    for (std::size_t c = 0; c < Count; ++c)
      sources[c] = planes[c].pixels + rows[i].from * planes[c].stride;
    for (const Overlap& column : columns) {
      for (std::size_t c = 0; c < Count; ++c)
        row[c * width + column.to] += column.weight * static_cast<float>(sources[c][column.from]);
    }
    for (std::size_t at = 0; at < row.size(); ++at) sums[at] += rows[i].weight * row[at];
    if (i + 1 < rows.size() && rows[i + 1].to == rows[i].to) continue;
    for (std::size_t c = 0; c < Count; ++c) {
      std::ranges::transform(
          std::span(sums).subspan(c * width, width), out + (c * height + rows[i].to) * width,
          [](float sum) { return static_cast<std::uint8_t>(std::lrint(std::min(sum, 255.0F))); });
    }
    std::ranges::fill(sums, 0.0F);
  }
}

}  // namespace

Planes AreaResize::shrink(const Planes& planes, Placement& place) {
  const auto outputs = [](const Extent& extent, int wanted) {
    return std::clamp(static_cast<int>(std::lround(extent.length)), 1, wanted);
  };
  const int width = outputs(place.x, place.transposed ? place.height : place.width);
  const int height = outputs(place.y, place.transposed ? place.width : place.height);
  if (width >= place.x.length && height >= place.y.length) return planes;
  const std::size_t plane_bytes = static_cast<std::size_t>(width) * height;
  pixels_.resize(3 * plane_bytes + Buffer::kSlack);
  if (planes.colour == Colour::rgb) {
    shrink_planes(std::span(planes.plane), place, width, height, pixels_.data());
  } else {
    for (std::size_t c = 0; c < planes.count(); ++c)
      shrink_planes(std::span<const Plane, 1>(&planes.plane[c], 1), place, width, height,
                    &pixels_[c * plane_bytes]);
  }
  Planes shrunk = rgb_planes(pixels_.data(), width, height);
  shrunk.colour = planes.colour;
  shrunk.matrix = planes.matrix;
  place.x = {0, static_cast<double>(width), place.x.reversed};
  place.y = {0, static_cast<double>(height), place.y.reversed};
  return shrunk;
}

}  // namespace feedbench

#include "decode/resampler.h"

#include <algorithm>
#include <cstring>

namespace feedbench {
namespace {

Plane transpose(const Plane& plane, Buffer& buffer) {
  constexpr std::size_t kTile = 32;
  const auto width = static_cast<std::size_t>(plane.width);
  const auto height = static_cast<std::size_t>(plane.height);
  buffer.resize(width * height);
  std::uint8_t* const out = buffer.data();
  const std::uint8_t* const in = plane.pixels;
  const std::size_t stride = plane.stride;
  for (std::size_t top = 0; top < height; top += kTile) {
    const std::size_t bottom = std::min(top + kTile, height);
    for (std::size_t x = 0; x < width; ++x) {
      for (std::size_t y = top; y < bottom; ++y) out[x * height + y] = in[y * stride + x];
    }
  }
  return {out, height, plane.height, plane.width, plane.scale_y, plane.scale_x};
}

FilterShape shape_of(const Extent& extent, double scale, int source_size, int outputs) {
  return {extent.begin * scale, extent.length * scale, source_size, outputs, extent.reversed};
}

}  // namespace

void Resampler::write(const Planes& planes, Placement place, std::uint8_t* tensor) {
  if (place.transposed) std::swap(place.x, place.y);
  ResampleJob job{{},         planes.colour, &transform_, tensor,
                  place.left, place.top,     &scratch_,   planes.matrix};
  for (std::size_t c = 0; c < planes.count(); ++c) {
    const Plane plane =
        place.transposed ? transpose(planes.plane[c], transposed_[c]) : planes.plane[c];
    const FilterShape across = shape_of(place.x, plane.scale_x, plane.width, place.width);
    const FilterShape down = shape_of(place.y, plane.scale_y, plane.height, place.height);
    if (c > 0 && job.channels[c - 1].across->shape == across &&
        job.channels[c - 1].down->shape == down) {
      job.channels[c] = job.channels[c - 1];
      job.channels[c].plane = plane;
      continue;
    }
    Filters& filters = filters_[c];
    filters.down.reshape(down);
    if (filters.across.reshape(across) || filters.packed.lanes != kernel_lanes()) {
      filters.packed.pack(filters.across, kernel_lanes());
    }
    job.channels[c] = {plane, &filters.down, &filters.across, &filters.packed};
  }
  if (place.width < transform_.width || place.height < transform_.height) pad(place, tensor);
  kernel_(job);
}

void Resampler::pad(const Placement& place, std::uint8_t* tensor) {
  constexpr float kGrey = 114;
  Transform one_row = transform_;
  one_row.height = 1;
  if (grey_row_.size() == 0) {
    grey_row_.resize(one_row.image_bytes());
    for (int x = 0; x < one_row.width; ++x) {
      for (std::size_t c = 0; c < 3; ++c) store_value(one_row, grey_row_.data(), x, 0, c, kGrey);
    }
  }
  const std::size_t planes = transform_.layout == Layout::nchw ? 3 : 1;
  const std::size_t row_bytes = grey_row_.size() / planes;
  const std::size_t pixel_bytes = row_bytes / static_cast<std::size_t>(transform_.width);
  const std::size_t left = static_cast<std::size_t>(place.left) * pixel_bytes;
  const std::size_t right = left + static_cast<std::size_t>(place.width) * pixel_bytes;
  for (std::size_t plane = 0; plane < planes; ++plane) {
    const std::uint8_t* grey = grey_row_.data() + plane * row_bytes;
    for (int y = 0; y < transform_.height; ++y, tensor += row_bytes) {
      const bool covered = y >= place.top && y < place.top + place.height;
      std::memcpy(tensor, grey, covered ? left : row_bytes);
      if (covered) std::memcpy(tensor + right, grey, row_bytes - right);
    }
  }
}

}  // namespace feedbench

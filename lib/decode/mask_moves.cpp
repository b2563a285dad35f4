// The part of a Mask that follows its image.

#include <png.h>

#include <algorithm>
#include <cmath>
#include <cstring>

#include "feedbench/core/error.h"
#include "feedbench/decode/mask.h"

namespace feedbench {
namespace {

constexpr std::ptrdiff_t kInPadding = -1;

double snapped(double pixels) {
  return std::abs(pixels - std::round(pixels)) < 1e-6 ? std::round(pixels) : pixels;
}

// For each of `outputs` pixels, the one of `length` under its centre. `start` and `extent` are
// those of an ImageFrame. It adds up steps as Pillow does, so that ties fall the same way.
std::vector<std::ptrdiff_t> nearest_along(double start, double extent, int outputs, int length) {
  std::vector<std::ptrdiff_t> nearest(outputs, kInPadding);
  if (extent < 0) {
    nearest = nearest_along(1 - start, -extent, outputs, length);
    std::ranges::reverse(nearest);
    return nearest;
  }
  double first = snapped(start * outputs);
  double count = snapped(extent * outputs);
  double begin = 0;
  double covered = length;
  // All of it was resized and then cut or padded, or else a part of it was resized.
  if (first != std::round(first) || count != std::round(count) || count > 16.0 * outputs) {
    first = 0, count = outputs;
    begin = snapped(-start / extent * length), covered = snapped(length / extent);
  }
  const double step = covered / count;
  double at = begin - std::floor(begin) + step / 2;
  for (auto x = static_cast<int>(first); x < std::min<double>(first + count, outputs);
       ++x, at += step) {
    const double pixel = std::floor(begin) + std::floor(at);
    if (x >= 0 && pixel >= 0 && pixel < length) nearest[x] = static_cast<std::ptrdiff_t>(pixel);
  }
  return nearest;
}

// Which of a mask's stored pixels lies under each of an output's.
class NearestPixels {
 public:
  struct Size {
    int width;
    int height;
  };

  NearestPixels(Size mask, int orientation, const ImageFrame& frame, Size output) {
    const auto pixel_at = [&](Point corner) {
      const Point stored = to_stored(to_upright(corner, frame.orientation), orientation);
      return std::pair<std::ptrdiff_t, std::ptrdiff_t>(std::lround(stored.x),
                                                       std::lround(stored.y));
    };
    const auto [left, top] = pixel_at({0, 0});
    const auto offsets = [&, x = left, y = top](Point corner, double start, double extent,
                                                int outputs) {
      const auto [far_x, far_y] = pixel_at(corner);
      const int length = far_x != x ? mask.width : mask.height;
      const std::ptrdiff_t stride = far_x != x ? 1 : mask.width;
      std::vector<std::ptrdiff_t> nearest = nearest_along(start, extent, outputs, length);
      for (std::ptrdiff_t& pixel : nearest) {
        if (pixel != kInPadding)
          pixel = (far_x + far_y > x + y ? pixel : length - 1 - pixel) * stride;
      }
      return nearest;
    };
    columns_ = offsets({1, 0}, frame.left, frame.width, output.width);
    rows_ = offsets({0, 1}, frame.top, frame.height, output.height);
  }

  // Calls `take` with the number of each in turn, or with kInPadding.
  template <class Take>
  void for_each(const Take& take) const {
    for (const std::ptrdiff_t row : rows_) {
      for (const std::ptrdiff_t column : columns_)
        take((row | column) < 0 ? kInPadding : row + column);
    }
  }

 private:
  std::vector<std::ptrdiff_t> columns_;
  std::vector<std::ptrdiff_t> rows_;
};

void warp_ids(const Warp& warp, int width, std::span<std::int64_t> ids) {
  const std::vector<std::int64_t> before(ids.begin(), ids.end());
  const auto height = static_cast<int>(ids.size() / width);
  auto out = ids.begin();
  for (int y = 0; y < height; ++y) {
    for (int x = 0; x < width; ++x) {
      const double from_x = warp[0] * (x + 0.5) + warp[1] * (y + 0.5) + warp[2];
      const double from_y = warp[3] * (x + 0.5) + warp[4] * (y + 0.5) + warp[5];
      const bool is_inside = from_x >= 0 && from_x < width && from_y >= 0 && from_y < height;
      *out++ =
          is_inside
              ? before[static_cast<std::size_t>(from_y) * width + static_cast<std::size_t>(from_x)]
              : Mask::kPadding;
    }
  }
}

bool shape_shows_turn(const Decoded& image) {
  return image.orientation >= 5 && image.width != image.height;
}

class PngWriter {
 public:
  PngWriter() {
    png_set_write_fn(
        png, &bytes,
        [](png_structp writing, png_bytep data, std::size_t size) {
          static_cast<std::string*>(png_get_io_ptr(writing))->append(data, data + size);
        },
        [](png_structp) {});
  }
  PngWriter(const PngWriter&) = delete;
  PngWriter& operator=(const PngWriter&) = delete;
  ~PngWriter() { png_destroy_write_struct(&png, &info); }

  // A failure jumps out of `calls`, so they must hold nothing with a destructor.
  template <class Calls>
  void guard(const Calls& calls) {
    if (info == nullptr) throw std::bad_alloc();
    if (setjmp(png_jmpbuf(png)) != 0) throw Error("its mask cannot be written");
    calls();
  }

  png_structp png = png_create_write_struct(PNG_LIBPNG_VER_STRING, nullptr, nullptr, nullptr);
  png_infop info = png_create_info_struct(png);
  std::string bytes;
};

}  // namespace

// Without one of its own it has the image's, unless its shape shows that it is upright already.
int Mask::orientation_beside(const Decoded& image) const {
  if (orientation_ != 1) return orientation_;
  const bool is_upright =
      shape_shows_turn(image) && (width_ > height_) != (image.width > image.height);
  return is_upright ? 1 : image.orientation;
}

bool Mask::fits(const Decoded& image) const {
  const bool is_across = (orientation_beside(image) >= 5) != (image.orientation >= 5);
  return (is_across ? std::pair(height_, width_) : std::pair(width_, height_)) ==
         std::pair(image.width, image.height);
}

std::string Mask::doubt_about(const Decoded& image) const {
  const bool was_turned = image.orientation != 1 && image.frame.orientation == 1;
  return was_turned && orientation_ == 1 && !shape_shows_turn(image)
             ? "its mask was turned upright with it, which is wrong if the mask was drawn on the "
               "upright image"
             : "";
}

void Mask::write_ids(const Decoded& image, int width, std::span<std::int64_t> ids) const {
  const NearestPixels nearest({width_, height_}, orientation_beside(image), image.frame,
                              {width, static_cast<int>(ids.size() / width)});
  const auto write = [&](const auto& id_of) {
    std::int64_t* out = ids.data();
    nearest.for_each([&, pixels = pixels_.data(), step = pixel_bytes_](std::ptrdiff_t pixel) {
      *out++ = pixel == kInPadding ? kPadding : id_of(pixels + pixel * step);
    });
  };
  using Pixel = const std::uint8_t*;
  if (has_colours()) {
    write([band = bits_ / 8](Pixel at) { return at[0] << 16 | at[band] << 8 | at[band + band]; });
  } else if (bits_ == 32) {
    write([](Pixel at) { return at[0] << 24 | at[1] << 16 | at[2] << 8 | at[3]; });
  } else if (bits_ == 16) {
    write([](Pixel at) { return at[0] << 8 | at[1]; });
  } else {
    write([](Pixel at) { return at[0]; });
  }
  for (const Warp& warp : image.warps) warp_ids(warp, width, ids);
}

std::string Mask::moved_with(const Decoded& image) const {
  if (bits_ == 32) throw Error("its ids lie outside 0 to 65,535, which a PNG cannot hold");
  const int width = image.output_width;
  const int height = image.output_height;
  std::vector<std::uint8_t> padding(pixel_bytes_, kPadding);
  for (std::size_t high = 0; bits_ == 16 && high < padding.size(); high += 2) padding[high] = 0;
  std::vector<std::uint8_t> moved(pixel_bytes_ * width * height);
  std::uint8_t* out = moved.data();
  bool is_padded = false;
  NearestPixels({width_, height_}, orientation_beside(image), image.frame, {width, height})
      .for_each([&](std::ptrdiff_t pixel) {
        is_padded = is_padded || pixel == kInPadding;
        out = std::copy_n(pixel == kInPadding ? padding.data() : &pixels_[pixel * pixel_bytes_],
                          pixel_bytes_, out);
      });

  const int bits = is_padded ? std::max(bits_, 8) : bits_;
  std::vector<png_color> colours;
  for (std::size_t at = 0; at < palette_.size(); at += 3)
    colours.push_back({palette_[at], palette_[at + 1], palette_[at + 2]});
  if (!colours.empty()) colours.resize(std::size_t{1} << bits);

  PngWriter writer;
  writer.guard([&] {
    png_set_IHDR(writer.png, writer.info, width, height, bits, colour_type_, PNG_INTERLACE_NONE,
                 PNG_COMPRESSION_TYPE_DEFAULT, PNG_FILTER_TYPE_DEFAULT);
    if (!colours.empty())
      png_set_PLTE(writer.png, writer.info, colours.data(), static_cast<int>(colours.size()));
    png_write_info(writer.png, writer.info);
    png_set_packing(writer.png);
    for (int y = 0; y < height; ++y) png_write_row(writer.png, &moved[y * pixel_bytes_ * width]);
    png_write_end(writer.png, nullptr);
  });
  return std::move(writer.bytes);
}

}  // namespace feedbench

#pragma once

#include <optional>
#include <span>
#include <vector>

#include "feedbench/core/buffer.h"
#include "feedbench/pixels/image.h"
#include "feedbench/pixels/interpolation.h"

/// Each operation gives the very bytes that Pillow gives on x86-64, whatever the CPU's vectors.
/// None changes its input, and any thread may call them. Arguments that do not fit throw
/// UsageError.
namespace feedbench::pixels {

// Making and storing.

Image flat(Size size, int channels, Colour colour);
Image copy_of(const Image& image);
/// `bytes` has 1, 3 or 4 for each pixel. A fourth is left out.
Image from_interleaved(Bytes bytes, Size size);
void store_interleaved(const Image& image, std::uint8_t* out);
void store_planar(const Image& image, std::uint8_t* out);

/// What each value of each channel becomes.
using FloatTable = std::array<std::array<float, 256>, 3>;
void store_interleaved(const Image& image, const FloatTable& table, float* out);
/// With `is_for_later`, the stores go around the CPU's caches.
void store_planar(const Image& image, const FloatTable& table, float* out, bool is_for_later);

// Geometry.

/// Edges, in pixels.
struct Box {
  float left = 0;
  float top = 0;
  float right = 0;
  float bottom = 0;
};

/// `box` is what the result shows, by default all. The filter also reads beyond it.
Image resize(const Image& image, Size size, Interpolation filter, std::optional<Box> box = {});
Image mirror(const Image& image);
/// Swaps x and y.
Image transpose(const Image& image);

/// The pixel at (x, y) comes from (ax + by + c, dx + ey + f).
using Matrix = std::array<double, 6>;
/// Whether `affine` takes them: nearest, bilinear or bicubic, and no corner beyond 32,767.
bool can_map(Size size, const Matrix& matrix, Interpolation filter);
Image affine(const Image& image, Size size, const Matrix& matrix, Interpolation filter,
             Colour fill);

// Colour.

Image grey(const Image& rgb);
Image rgb_to_hsv(const Image& rgb);
Image hsv_to_rgb(const Image& hsv);
/// As libjpeg does it.
Image ycbcr_to_rgb(const Image& ycbcr);
/// `from` at 0 and `to` at 1, and also beyond them.
Image blend(const Image& from, const Image& to, float share);

// Tone.

using Histogram = std::array<std::uint64_t, 256>;
using Table = std::array<std::uint8_t, 256>;

Histogram histogram(const Image& image, int channel);
/// One table for each channel.
Image look_up(const Image& image, std::span<const Table> tables);
Image autocontrast(const Image& image);
Image equalize(const Image& image);
/// Flat, at the image's mean grey: what it would be without any contrast.
Image mean_grey(const Image& image);

// Neighbourhoods.

/// The weights go from the row below to the row above. The image's border stays as it is.
Image filter_3x3(const Image& image, const std::array<float, 9>& weights, float offset);
/// What it would be without any sharpness.
Image smooth(const Image& image);

inline constexpr float kLargestBoxSigma = 16;
/// Pillow's GaussianBlur: three box filters along each axis.
Image box_blur(const Image& image, float sigma_x, float sigma_y);

/// An odd number of rows and columns, of which half is less than the image's. No weight is
/// negative.
struct Weights {
  Size size;
  std::vector<float> values;
};
/// As PyTorch's conv2d does on reflected edges, rounded to even. If `sums` is not null, it gets the
/// values before rounding, plane after plane.
Image convolve(const Image& image, const Weights& weights, float* sums = nullptr);

}  // namespace feedbench::pixels

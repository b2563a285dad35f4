#include <cmath>
#include <cstring>

#include "pixels/rows.h"

namespace feedbench::pixels {
namespace {

// Each pointer is one pixel left of the first output.
void filter_row(In below, In own, In above, const std::array<float, 9> w, float start, Out out,
                int width) {
  for (int x = 0; x < width; ++x) {
    const auto along = [&](In row, int k) {
      return static_cast<float>(row[x]) * w[k] + static_cast<float>(row[x + 1]) * w[k + 1] +
             static_cast<float>(row[x + 2]) * w[k + 2];
    };
    out[x] = to_byte(start + along(below, 0) + along(own, 3) + along(above, 6));
  }
}

// A box of a fractional radius: whole pixels, and a smaller weight for the next on each side.
struct BoxFilter {
  explicit BoxFilter(float sigma) {
    const float variance = sigma * sigma / 3;
    const auto length = static_cast<float>(std::sqrt(12.0 * variance + 1));
    const auto whole = static_cast<float>(std::floor((length - 1.0) / 2));
    radius = whole + (2 * whole + 1) * (whole * (whole + 1) - 3 * variance) /
                         (6 * (variance - (whole + 1) * (whole + 1)));
    reach = static_cast<int>(radius) + 1;
    weight = static_cast<std::uint32_t>(0x1p24F / (2 * radius + 1));
    edge_weight = ((1U << 24) - (2 * reach - 1) * weight) / 2;
  }

  float radius;
  int reach;
  std::uint32_t weight;
  std::uint32_t edge_weight;
};

// Taps lie `step` apart, from `first` on.
void box_row(In first, std::ptrdiff_t step, const BoxFilter box, Out out, int width) {
  constexpr int kBlock = 32;
  for (int left = 0; left < width; left += kBlock, first += kBlock, out += kBlock) {
    std::array<std::uint16_t, kBlock> sums{};
    for (int k = 1; k < 2 * box.reach; ++k) {
#pragma GCC unroll 1
      for (int x = 0; x < kBlock; ++x) sums[x] += first[k * step + x];
    }
    In last = first + 2 * box.reach * step;
    for (int x = 0; x < kBlock; ++x)
      out[x] = static_cast<std::uint8_t>(
          (sums[x] * box.weight + (first[x] + last[x]) * box.edge_weight + (1U << 23)) >> 24);
  }
}

Image three_boxes(Image image, const BoxFilter& box, bool goes_down) {
  for (int pass = 0; pass < 3 && box.radius != 0; ++pass) {
    const Image source = with_margin(image, box.reach);
    image = by_rows(image.size(), image.channels(), [&](int c, int y, Out out) {
      vectorised<box_row>(goes_down ? source.row(c, y) + box.reach : source.row(c, y + box.reach),
                          goes_down ? source.stride(c) : 1, box, out, image.width());
    });
  }
  return image;
}

struct Tap {
  std::ptrdiff_t offset;
  float weight;
};

// Enough independent sums to keep the multipliers busy.
constexpr int kSumBlock = 64;
// The smallest weights are denormal, and so a hundred times slower. Scaled up they give the same
// bits: with whole pixels, no sum in the denormal range is ever rounded.
constexpr float kWeightScale = 0x1p64F;

void sum_taps(const float* __restrict in, std::span<const Tap> taps, float* __restrict out,
              int width) {
  for (int left = 0; left < width; left += kSumBlock) {
    std::array<float, kSumBlock> sums{};
    for (const Tap tap : taps) {
      const float* values = in + left + tap.offset;
#pragma GCC unroll 64
      for (int x = 0; x < kSumBlock; ++x) sums[x] = std::fma(values[x], tap.weight, sums[x]);
    }
    for (int x = 0; x < kSumBlock; ++x) out[left + x] = sums[x] * (1 / kWeightScale);
  }
}

void round_row(const float* __restrict in, Out out, int width) {
  for (int x = 0; x < width; ++x) out[x] = to_byte(std::nearbyint(in[x]));
}

void widen_row(In in, float* __restrict out, int width) {
  for (int x = 0; x < width; ++x) out[x] = in[x];
}

void widen_with_reflection(const Image& plane, Size margin, std::ptrdiff_t stride, float* out) {
  const int last = plane.width() - 1;
  const int last_row = plane.height() - 1;
  for (int y = -margin.height; y <= last_row + margin.height; ++y, out += stride) {
    float* row = out + margin.width;
    vectorised<widen_row>(plane.row(0, y > last_row ? 2 * last_row - y : std::abs(y)), row,
                          plane.width());
    for (int k = 1; k <= margin.width; ++k) row[-k] = row[k], row[last + k] = row[last - k];
  }
}

}  // namespace

Image filter_3x3(const Image& image, const std::array<float, 9>& weights, float offset) {
  const int width = image.width();
  std::vector<std::uint8_t> inner(padded(width));
  return by_rows(image.size(), image.channels(), [&](int c, int y, Out out) {
    if (y == 0 || y == image.height() - 1)
      return static_cast<void>(std::memcpy(out, image.row(c, y), width));
    vectorised<filter_row>(image.row(c, y + 1), image.row(c, y), image.row(c, y - 1), weights,
                           offset + 0.5F, inner.data(), padded(width));
    std::memcpy(out + 1, inner.data(), width - 1);
    out[0] = image.row(c, y)[0];
    out[width - 1] = image.row(c, y)[width - 1];
  });
}

Image smooth(const Image& image) {
  std::array<float, 9> weights{};
  weights.fill(1.0F / 13);
  weights[4] = 5.0F / 13;
  return filter_3x3(image, weights, 0);
}

Image box_blur(const Image& image, float sigma_x, float sigma_y) {
  require(sigma_x >= 0 && sigma_y >= 0 && std::max(sigma_x, sigma_y) <= kLargestBoxSigma,
          "a blur's sigma must be from 0 to 16");
  return three_boxes(three_boxes(image, BoxFilter(sigma_x), false), BoxFilter(sigma_y), true);
}

Image convolve(const Image& image, const Weights& weights, float* sums) {
  const Size margin{weights.size.width / 2, weights.size.height / 2};
  require(
      weights.size.width % 2 == 1 && weights.size.height % 2 == 1 && margin.width < image.width() &&
          margin.height < image.height() &&
          std::ssize(weights.values) == std::ptrdiff_t{weights.size.width} * weights.size.height,
      "the blur's kernel must have odd sides, below twice the image's");
  const int width = image.width();
  const std::ptrdiff_t stride = width + 2 * margin.width;
  std::vector<Tap> taps;
  for (int i = 0; i < std::ssize(weights.values); ++i) {
    if (weights.values[i] != 0)
      taps.push_back({i / weights.size.width * stride + i % weights.size.width,
                      weights.values[i] * kWeightScale});
  }
  std::vector<float> plane(stride * (image.height() + 2 * margin.height) + kSumBlock);
  std::vector<float> row(width + kSumBlock);
  return by_rows(image.size(), image.channels(), [&](int c, int y, Out out) {
    if (y == 0) widen_with_reflection(image.channel(c), margin, stride, plane.data());
    vectorised<sum_taps>(plane.data() + y * stride, std::span<const Tap>(taps), row.data(), width);
    vectorised<round_row>(row.data(), out, padded(width));
    if (sums != nullptr) sums = std::copy_n(row.data(), width, sums);
  });
}

}  // namespace feedbench::pixels

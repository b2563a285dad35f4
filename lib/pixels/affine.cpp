#include <cmath>
#include <cstring>

#include "pixels/rows.h"

namespace feedbench::pixels {
namespace {

constexpr double kFarthest = 32767;
// A row is mapped in runs of this many pixels, so that all in between stays on the stack.
constexpr int kRun = 32;
// Taps reach this far beyond the image.
constexpr int kMargin = 2;

// Each output's source along one axis, or -1. The sum runs, and so gathers rounding errors.
std::vector<int> sources_along(int outputs, int length, double scale, double shift) {
  std::vector<int> sources(outputs);
  double at = shift + scale * 0.5;
  for (int& source : sources) {
    source = at >= 0 && at < length ? static_cast<int>(at) : -1;
    at += scale;
  }
  return sources;
}

// In 16.16 fixed point.
Image map_nearest(const Image& image, Size size, const Matrix& m, Colour fill) {
  const auto fixed = [](double v) { return static_cast<std::int64_t>(std::floor(v * 65536 + 0.5)); };
  const std::int64_t x_step = fixed(m[0]);
  const std::int64_t y_step = fixed(m[3]);
  const std::uint64_t width = image.width();
  const std::uint64_t height = image.height();
  return by_rows(size, image.channels(), [&](int c, int row, Out out) {
    std::int64_t x = fixed(m[2] + m[0] * 0.5 + m[1] * 0.5) + row * fixed(m[1]);
    std::int64_t y = fixed(m[5] + m[3] * 0.5 + m[4] * 0.5) + row * fixed(m[4]);
    const auto is_inside = [&](int i) {
      return static_cast<std::uint64_t>((x + i * x_step) >> 16) < width &&
             static_cast<std::uint64_t>((y + i * y_step) >> 16) < height;
    };
    int begin = 0;
    int end = size.width;
    while (begin < end && !is_inside(begin)) out[begin++] = fill[c];
    while (begin < end && !is_inside(end - 1)) out[--end] = fill[c];
    In in = image.row(c, 0);
    const std::ptrdiff_t stride = image.stride(c);
    x += begin * x_step;
    y += begin * y_step;
    for (int i = begin; i < end; ++i, x += x_step, y += y_step)
      out[i] = in[(y >> 16) * stride + (x >> 16)];
  });
}

// Where a run's pixels come from, in an image with a margin.
struct Places {
  alignas(64) std::array<double, kRun> across;  // The fractions.
  alignas(64) std::array<double, kRun> down;
  alignas(64) std::array<int, kRun> column;  // Of the tap above and to the left.
  alignas(64) std::array<int, kRun> row;
  alignas(64) std::array<int, kRun> is_inside;
};

void find_places(const Matrix m, int left, int row, const Size size, Places* __restrict places) {
  const double y_in = row + 0.5;
  for (int i = 0; i < kRun; ++i) {
    const double x_in = left + i + 0.5;
    const double x = m[0] * x_in + m[1] * y_in + m[2];
    const double y = m[3] * x_in + m[4] * y_in + m[5];
    const bool is_inside = (x >= 0) & (x < size.width) & (y >= 0) & (y < size.height);
    const double from_x = is_inside ? x - 0.5 : 0;
    const double from_y = is_inside ? y - 0.5 : 0;
    const double column = std::floor(from_x);
    const double line = std::floor(from_y);
    places->across[i] = from_x - column;
    places->down[i] = from_y - line;
    places->column[i] = static_cast<int>(column);
    places->row[i] = static_cast<int>(line);
    places->is_inside[i] = static_cast<int>(is_inside ? 1.0 : 0.0);
  }
}

template <class Number>
double cubic(Number p, Number q, Number r, Number s, double t) {
  return q + t * ((r - p) + t * ((2 * (p - q) + r - s) + t * (q - p - r + s)));
}

template <class Number>
double linear(Number p, Number q, double t) {
  return p + (q - p) * t;
}

// `origin` is the first tap for the image's first pixel. One load fetches a row's taps.
template <int kTaps>
void interpolate(In origin, std::ptrdiff_t stride, const Places* __restrict places, int fill,
                 Out out) {
  alignas(64) std::array<std::array<std::int32_t, kRun>, kTaps> taps;
  for (int i = 0; i < kRun; ++i) {
    In first = origin + places->row[i] * stride + places->column[i];
    for (int k = 0; k < kTaps; ++k) std::memcpy(&taps[k][i], first + k * stride, 4);
  }
  alignas(64) std::array<int, kRun> levels;
  for (int i = 0; i < kRun; ++i) {
    const auto along = [&](int k) {
      const auto tap = [&](int n) { return taps[k][i] >> 8 * n & 255; };
      return kTaps == 2 ? linear(tap(0), tap(1), places->across[i])
                        : cubic(tap(0), tap(1), tap(2), tap(3), places->across[i]);
    };
    if constexpr (kTaps == 2) {
      levels[i] = static_cast<int>(linear(along(0), along(1), places->down[i]));
    } else {
      levels[i] = static_cast<int>(cubic(along(0), along(1), along(2), along(3), places->down[i]));
    }
  }
  for (int i = 0; i < kRun; ++i) {
    const int level = std::clamp(levels[i], 0, 255);
    out[i] = static_cast<std::uint8_t>(places->is_inside[i] != 0 ? level : fill);
  }
}

template <int kTaps>
Image map_smoothly(const Image& image, Size size, const Matrix& matrix, Colour fill) {
  constexpr int kFirstTap = kMargin + 1 - kTaps / 2;
  const Image source = with_margin(image, kMargin);
  Image mapped(size, image.channels());
  Places places;
  for (int y = 0; y < size.height; ++y) {
    for (int x = 0; x < size.width; x += kRun) {
      vectorised<find_places>(matrix, x, y, image.size(), &places);
      for (int c = 0; c < image.channels(); ++c)
        vectorised<interpolate<kTaps>>(source.row(c, kFirstTap) + kFirstTap, source.stride(c),
                                       &places, int{fill[c]}, mapped.row_to_fill(c, y) + x);
    }
  }
  return mapped;
}

}  // namespace

Image scale_nearest(const Image& image, Size size, const Matrix& matrix, Colour fill) {
  const std::vector<int> columns = sources_along(size.width, image.width(), matrix[0], matrix[2]);
  const std::vector<int> rows = sources_along(size.height, image.height(), matrix[4], matrix[5]);
  return by_rows(size, image.channels(), [&](int c, int y, Out out) {
    std::memset(out, fill[c], size.width);
    if (rows[y] < 0) return;
    In in = image.row(c, rows[y]);
    for (const int column : columns) {
      if (column >= 0) *out = in[column];
      ++out;
    }
  });
}

bool can_map(Size size, const Matrix& m, Interpolation filter) {
  for (const int x : {0, size.width}) {
    for (const int y : {0, size.height}) {
      if (!(std::abs(m[0] * x + m[1] * y + m[2]) < kFarthest &&
            std::abs(m[3] * x + m[4] * y + m[5]) < kFarthest))
        return false;
    }
  }
  return filter == Interpolation::nearest || filter == Interpolation::bilinear ||
         filter == Interpolation::bicubic;
}

Image affine(const Image& image, Size size, const Matrix& matrix, Interpolation filter,
             Colour fill) {
  require(can_map(size, matrix, filter), "the matrix reaches too far, or the filter does not map");
  if (filter == Interpolation::bilinear) return map_smoothly<2>(image, size, matrix, fill);
  if (filter == Interpolation::bicubic) return map_smoothly<4>(image, size, matrix, fill);
  return matrix[1] == 0 && matrix[3] == 0 ? scale_nearest(image, size, matrix, fill)
                                          : map_nearest(image, size, matrix, fill);
}

}  // namespace feedbench::pixels

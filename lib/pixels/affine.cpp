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

// A row's sources, in 16.16 fixed point.
struct Walk {
  std::int32_t x;
  std::int32_t y;
  std::int32_t x_step;
  std::int32_t y_step;
};

// A source outside gets `outside` for its offset.
void find_offsets(const Walk walk, const Size size, std::uint32_t stride, std::uint32_t outside,
                  std::uint32_t* __restrict offsets, int count) {
  auto x = static_cast<std::uint32_t>(walk.x);
  auto y = static_cast<std::uint32_t>(walk.y);
  for (int i = 0; i < count; ++i, x += walk.x_step, y += walk.y_step) {
    const int column = static_cast<std::int32_t>(x) >> 16;
    const int row = static_cast<std::int32_t>(y) >> 16;
    const bool is_inside = (column >= 0) & (column < size.width) & (row >= 0) & (row < size.height);
    offsets[i] = is_inside ? row * stride + column : outside;
  }
}

Image map_nearest(const Image& image, Size size, const Matrix& m, Colour fill) {
  const auto fixed = [](double v) {
    return static_cast<std::int64_t>(std::floor(v * 65536 + 0.5));
  };
  // Nothing beyond kFarthest is reached. A row more has the fill, so no pixel needs a branch.
  const Size reached{std::min(image.width(), 1 << 15), std::min(image.height(), 1 << 15)};
  const Image source =
      by_rows({reached.width, reached.height + 1}, image.channels(), [&](int c, int y, Out out) {
        y < reached.height ? std::memcpy(out, image.row(c, y), reached.width)
                           : std::memset(out, fill[c], 1);
      });
  const auto stride = static_cast<std::uint32_t>(source.stride(0));
  Image mapped(size, image.channels());
  std::vector<std::uint32_t> offsets(padded(size.width));
  for (int y = 0; y < size.height; ++y) {
    const Walk walk{
        static_cast<std::int32_t>(fixed(m[2] + m[0] * 0.5 + m[1] * 0.5) + y * fixed(m[1])),
        static_cast<std::int32_t>(fixed(m[5] + m[3] * 0.5 + m[4] * 0.5) + y * fixed(m[4])),
        static_cast<std::int32_t>(fixed(m[0])), static_cast<std::int32_t>(fixed(m[3]))};
    vectorised<find_offsets>(walk, reached, stride, stride * reached.height, offsets.data(),
                             padded(size.width));
    const std::uint32_t* const at = offsets.data();
    for (int c = 0; c < image.channels(); ++c) {
      In in = source.row(c, 0);
      Out out = mapped.row_to_fill(c, y);
#pragma GCC unroll 8
      for (int x = 0; x < size.width; ++x) out[x] = in[at[x]];
    }
  }
  return mapped;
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
  const auto is_inside = [](int column) { return column >= 0; };
  const auto begin = std::ranges::find_if(columns, is_inside);
  const std::span inside(begin, std::find_if_not(begin, columns.end(), is_inside));
  const bool only_shifts =
      std::ranges::adjacent_find(inside, [](int a, int b) { return b != a + 1; }) == inside.end();
  return by_rows(size, image.channels(), [&](int c, int y, Out row) {
    std::memset(row, fill[c], size.width);
    if (rows[y] < 0 || inside.empty()) return;
    In in = image.row(c, rows[y]);
    std::uint8_t* out = row + (begin - columns.begin());
    if (only_shifts) return static_cast<void>(std::memcpy(out, in + inside[0], inside.size()));
    for (const int column : inside) *out++ = in[column];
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

#include "feedbench/prepare/painter.h"

#include <algorithm>
#include <array>

namespace feedbench {
namespace {

// Random values on a grid, interpolated between its points, one row after another.
class Octave {
 public:
  Octave(int width, int cell, float amplitude, Random& random)
      : cell_(cell), amplitude_(amplitude), random_(random), above_(width), below_(width) {
    draw(below_);
  }

  void add_row(int y, std::vector<float>& row) {
    if (y % cell_ == 0) {
      above_.swap(below_);
      draw(below_);
    }
    const float down = static_cast<float>(y % cell_) / static_cast<float>(cell_);
    for (std::size_t x = 0; x < row.size(); ++x)
      row[x] += above_[x] + (below_[x] - above_[x]) * down;
  }

 private:
  float value() {
    return amplitude_ * static_cast<float>(static_cast<std::int32_t>(random_.next())) * 0x1p-31F;
  }

  void draw(std::vector<float>& row) {
    const auto cell = static_cast<std::size_t>(cell_);
    float level = value();
    for (std::size_t left = 0; left < row.size(); left += cell) {
      const float slope = (value() - level) / static_cast<float>(cell);
      for (std::size_t x = left; x < std::min(left + cell, row.size()); ++x)
        row[x] = level += slope;
    }
  }

  int cell_;
  float amplitude_;
  Random& random_;
  std::vector<float> above_;
  std::vector<float> below_;
};

// Octaves whose strength falls with their frequency, as in photographs.
class Texture {
 public:
  struct Layer {
    int cell;
    float amplitude;
  };

  Texture(int width, std::initializer_list<Layer> layers, Random& random) : row_(width) {
    for (const Layer& layer : layers)
      octaves_.emplace_back(width, layer.cell, layer.amplitude, random);
  }

  const std::vector<float>& row(int y) {
    std::fill(row_.begin(), row_.end(), 0.0F);
    for (Octave& octave : octaves_) octave.add_row(y, row_);
    return row_;
  }

 private:
  std::vector<Octave> octaves_;
  std::vector<float> row_;
};

}  // namespace

std::vector<std::uint8_t> paint_photo(int width, int height, const Brush& brush, Random& random) {
  const auto [span, detail, contrast] = brush;
  Texture shade(width,
                {{span / 3, 60 * contrast}, {span / 12, 35 * contrast}, {span / 50, 18 * contrast}},
                random);
  Texture grain(width, {{5, 26 * detail}, {2, 18 * detail}, {1, 8 * detail}}, random);
  Texture focus(width, {{span / 6, 0.9F}}, random);  // Photos have smooth parts and busy ones.
  Texture warmth(width, {{span / 4, 35 * contrast}, {4, 8 * detail}}, random);
  Texture tint(width, {{span / 5, 25 * contrast}, {3, 7 * detail}}, random);

  std::vector<std::uint8_t> rgb(std::size_t{3} * static_cast<std::size_t>(width) *
                                static_cast<std::size_t>(height));
  std::uint8_t* out = rgb.data();
  const auto level = [](float value) {
    return static_cast<std::uint8_t>(std::clamp(static_cast<int>(value), 0, 255));
  };
  for (int y = 0; y < height; ++y) {
    const std::array rows = {shade.row(y).data(), grain.row(y).data(), focus.row(y).data(),
                             warmth.row(y).data(), tint.row(y).data()};
    for (int x = 0; x < width; ++x, out += 3) {
      const float luma = 120 + rows[0][x] + rows[1][x] * (1 + rows[2][x]);
      out[0] = level(luma + rows[3][x]);
      out[1] = level(luma - 0.5F * rows[3][x] - 0.2F * rows[4][x]);
      out[2] = level(luma + rows[4][x]);
    }
  }
  return rgb;
}

}  // namespace feedbench

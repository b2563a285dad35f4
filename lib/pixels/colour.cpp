#include <cmath>

#include "pixels/rows.h"

namespace feedbench::pixels {
namespace {

void grey_row(In red, In green, In blue, Out out, int width) {
  for (int x = 0; x < width; ++x)
    out[x] = static_cast<std::uint8_t>(
        (19595 * red[x] + 38470 * green[x] + 7471 * blue[x] + 32768) >> 16);
}

// Which steps are in float, and which in double, decides the last bit.
void to_hsv_row(In red, In green, In blue, Out hue, Out saturation, Out value, int width) {
  for (int x = 0; x < width; ++x) {
    const int r = red[x];
    const int g = green[x];
    const int b = blue[x];
    const int most = std::max(std::max(r, g), b);
    const int range = most - std::min(std::min(r, g), b);
    const auto divisor = static_cast<float>(std::max(range, 1));
    const float added = static_cast<float>(most - (r == most ? b : g == most ? r : g)) / divisor;
    const float taken = static_cast<float>(most - (r == most ? g : g == most ? b : r)) / divisor;
    const double sector = r == most ? 0 : g == most ? 2 : 4;
    const double turns = static_cast<float>(sector + added - taken) / 6.0 + 1;
    hue[x] = to_byte(static_cast<int>(static_cast<float>(turns - std::floor(turns)) * 255.0));
    saturation[x] = to_byte(static_cast<int>(static_cast<float>(range) /
                                             static_cast<float>(std::max(most, 1)) * 255.0));
    value[x] = static_cast<std::uint8_t>(most);
  }
}

void from_hsv_row(In hue, In saturation, In value, Out red, Out green, Out blue, int width) {
  for (int x = 0; x < width; ++x) {
    const double sixths = hue[x] * 6.0 / 255;
    const auto sector = static_cast<int>(sixths);
    const auto f = static_cast<float>(sixths - sector);
    const float s = static_cast<float>(saturation[x]) / 255;
    const int v = value[x];
    const auto dimmed = [v](double by) { return static_cast<int>(std::floor(v * (1 - by) + 0.5)); };
    const int p = dimmed(s);
    const int q = dimmed(s * f);
    const int t = dimmed(s * (1.0 - f));
    const int i = sector == 6 ? 0 : sector;
    const int between = i % 2 == 1 ? q : t;
    const auto pick = [&](int peak) {
      const int after = i - peak + (i < peak ? 6 : 0);
      return static_cast<std::uint8_t>(((after == 0) | (after == 5))   ? v
                                       : ((after == 1) | (after == 4)) ? between
                                                                       : p);
    };
    red[x] = pick(0);
    green[x] = pick(2);
    blue[x] = pick(4);
  }
}

// Vectors of 16 bits have a multiplication that keeps the high half, so the factors are split:
// 91881 is 65536 + 26345, and 116130 is 131072 - 14942.
void from_ycbcr_row(In luma, In blueness, In redness, Out red, Out green, Out blue, int width) {
  const auto rounded_product = [](std::int16_t value, std::int16_t factor) {
    const auto twice = static_cast<std::int16_t>(2 * value);
    const auto halves = static_cast<std::int16_t>(twice * factor >> 16);
    return static_cast<std::int16_t>(static_cast<std::int16_t>(halves + 1) >> 1);
  };
  const auto level = [](int value) {
    return static_cast<std::uint8_t>(
        std::clamp<std::int16_t>(static_cast<std::int16_t>(value), 0, 255));
  };
  for (int x = 0; x < width; ++x) {
    const auto cb = static_cast<std::int16_t>(blueness[x] - 128);
    const auto cr = static_cast<std::int16_t>(redness[x] - 128);
    red[x] = level(luma[x] + cr + rounded_product(cr, 26345));
    green[x] = level(luma[x] - cr + ((-22554 * cb + 18734 * cr + 32768) >> 16));
    blue[x] = level(luma[x] + 2 * cb + rounded_product(cb, -14942));
  }
}

void blend_row(In from, In to, float share, Out out, int width) {
  for (int x = 0; x < width; ++x)
    out[x] = to_byte(static_cast<float>(from[x]) + share * static_cast<float>(to[x] - from[x]));
}

template <auto kRow>
Image converted(const Image& in) {
  require(in.channels() == 3, "it needs three channels");
  Image out(in.size(), 3);
  for (int y = 0; y < in.height(); ++y)
    vectorised<kRow>(in.row(0, y), in.row(1, y), in.row(2, y), out.row_to_fill(0, y),
                     out.row_to_fill(1, y), out.row_to_fill(2, y), padded(in.width()));
  return out;
}

}  // namespace

Image grey(const Image& rgb) {
  if (rgb.channels() == 1) return rgb;
  return by_rows(rgb.size(), 1, [&](int /*c*/, int y, Out out) {
    vectorised<grey_row>(rgb.row(0, y), rgb.row(1, y), rgb.row(2, y), out, padded(rgb.width()));
  });
}

Image rgb_to_hsv(const Image& rgb) { return converted<to_hsv_row>(rgb); }
Image hsv_to_rgb(const Image& hsv) { return converted<from_hsv_row>(hsv); }
Image ycbcr_to_rgb(const Image& ycbcr) { return converted<from_ycbcr_row>(ycbcr); }

Image blend(const Image& from, const Image& to, float share) {
  require(from.size() == to.size() && from.channels() == to.channels(), "the images do not match");
  return by_rows(to.size(), to.channels(), [&](int c, int y, Out out) {
    vectorised<blend_row>(from.row(c, y), to.row(c, y), share, out, padded(to.width()));
  });
}

}  // namespace feedbench::pixels

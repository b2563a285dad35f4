#include <cstring>

#include "pixels/kernels.h"
#include "pixels/rows.h"

namespace feedbench::pixels {
namespace {

template <int kStep>
void split_row(In in, Out red, Out green, Out blue, int width) {
  for (int x = 0; x < width; ++x) {
    red[x] = in[kStep * x];
    green[x] = in[kStep * x + 1];
    blue[x] = in[kStep * x + 2];
  }
}

void interleave_row(In red, In green, In blue, Out out, int width) {
  for (int x = 0; x < width; ++x) {
    out[3 * x] = red[x];
    out[3 * x + 1] = green[x];
    out[3 * x + 2] = blue[x];
  }
}

}  // namespace

Image from_interleaved(Bytes bytes, Size size) {
  const std::size_t count = static_cast<std::size_t>(size.width) * size.height;
  const std::size_t step = count == 0 ? 0 : bytes.size() / count;
  require(step * count == bytes.size() && (step == 1 || step == 3 || step == 4),
          "the bytes do not fill the image");
  Image image(size, step == 1 ? 1 : 3);
  for (int y = 0; y < size.height; ++y) {
    const std::uint8_t* in = bytes.data() + step * size.width * y;
    const auto out = [&](int c) { return image.row_to_fill(c, y); };
    if (step == 1) std::memcpy(out(0), in, size.width);
    if (step == 3) vectorised<split_row<3>>(in, out(0), out(1), out(2), size.width);
    if (step == 4) vectorised<split_row<4>>(in, out(0), out(1), out(2), size.width);
  }
  return image;
}

void store_planar(const Image& image, std::uint8_t* out) {
  for (int c = 0; c < image.channels(); ++c) {
    for (int y = 0; y < image.height(); ++y, out += image.width())
      std::memcpy(out, image.row(c, y), image.width());
  }
}

void store_interleaved(const Image& image, std::uint8_t* out) {
  if (image.channels() == 1) return store_planar(image, out);
  for (int y = 0; y < image.height(); ++y, out += 3 * image.width())
    vectorised<interleave_row>(image.row(0, y), image.row(1, y), image.row(2, y), out,
                               image.width());
}

void store_planar(const Image& image, const FloatTable& table, float* out, bool is_for_later) {
  const std::size_t plane = static_cast<std::size_t>(image.width()) * image.height();
  for (int c = 0; c < image.channels(); ++c)
    store_floats(image.channel(c), table[c].data(), out + plane * c, is_for_later);
}

void store_interleaved(const Image& image, const FloatTable& table, float* out) {
  if (image.channels() == 1) return store_planar(image, table, out, false);
  const int width = image.width();
  for (int y = 0; y < image.height(); ++y) {
    const std::array rows = {image.row(0, y), image.row(1, y), image.row(2, y)};
    for (int x = 0; x < width; ++x) {
      for (int c = 0; c < 3; ++c) *out++ = table[c][rows[c][x]];
    }
  }
}

}  // namespace feedbench::pixels

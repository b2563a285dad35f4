#include "feedbench/pixels/image.h"

#include <cstring>
#include <new>

#include "feedbench/core/arithmetic.h"
#include "pixels/rows.h"

namespace feedbench::pixels {
namespace {

void mirror_row(In in, Out out, int width) {
  for (int x = 0; x < width; ++x) out[x] = in[width - 1 - x];
}

}  // namespace

Image::Image(Size size, int channels) : size_(size), channels_(channels) {
  require(size.width > 0 && size.height > 0 && (channels == 1 || channels == 3),
          "an image needs a pixel, and one channel or three");
  constexpr std::align_val_t kAlignment{kRowStep};
  const std::size_t stride = divide_up(size.width, kRowStep) * kRowStep;
  const std::size_t plane = stride * size.height;
  const std::shared_ptr<std::uint8_t> memory(
      static_cast<std::uint8_t*>(operator new(plane* channels + kRowStep, kAlignment)),
      [](void* block) { operator delete(block, kAlignment); });
  for (int c = 0; c < channels; ++c)
    planes_[c] = {{memory, memory.get() + plane * c}, static_cast<std::ptrdiff_t>(stride)};
}

Image Image::borrowing(const std::uint8_t* pixels, std::size_t stride, Size size) {
  Image image;
  image.size_ = size;
  image.channels_ = 1;
  image.planes_[0] = {{std::shared_ptr<void>(), const_cast<std::uint8_t*>(pixels)},
                      static_cast<std::ptrdiff_t>(stride)};
  return image;
}

Image Image::merged(const Image& first, const Image& second, const Image& third) {
  require(first.size_ == second.size_ && first.size_ == third.size_, "the channels differ in size");
  Image image = first;
  image.channels_ = 3;
  image.planes_ = {first.planes_[0], second.planes_[0], third.planes_[0]};
  return image;
}

Image Image::channel(int index) const {
  require(index >= 0 && index < channels_, "there is no such channel");
  Image image = *this;
  image.channels_ = 1;
  image.planes_ = {planes_[index]};
  return image;
}

Image Image::part(const Region& region) const {
  require(region.lies_in(size_), "the region does not lie in the image");
  Image image = *this;
  image.size_ = region.size();
  for (int c = 0; c < channels_; ++c)
    image.planes_[c].first = {planes_[c].first, image.row_to_fill(c, region.top) + region.left};
  return image;
}

Image Image::upside_down() const {
  Image image = *this;
  for (int c = 0; c < channels_; ++c)
    image.planes_[c] = {{planes_[c].first, image.row_to_fill(c, height() - 1)}, -planes_[c].stride};
  return image;
}

Image flat(Size size, int channels, Colour colour) {
  return by_rows(size, channels,
                 [&](int c, int /*y*/, Out out) { std::memset(out, colour[c], size.width); });
}

Image copy_of(const Image& image) {
  return by_rows(image.size(), image.channels(),
                 [&](int c, int y, Out out) { std::memcpy(out, image.row(c, y), image.width()); });
}

Image with_margin(const Image& image, int margin) {
  const int width = image.width();
  const int height = image.height();
  const auto fill = [&](int c, int y, Out out) {
    const std::uint8_t* in = image.row(c, std::clamp(y - margin, 0, height - 1));
    std::memset(out, in[0], margin);
    std::memcpy(out + margin, in, width);
    std::memset(out + margin + width, in[width - 1], margin);
  };
  return by_rows({width + 2 * margin, height + 2 * margin}, image.channels(), fill);
}

Image mirror(const Image& image) {
  return by_rows(image.size(), image.channels(), [&](int c, int y, Out out) {
    vectorised<mirror_row>(image.row(c, y), out, image.width());
  });
}

Image transpose(const Image& image) {
  constexpr int kTile = 32;
  Image turned({image.height(), image.width()}, image.channels());
  for (int c = 0; c < image.channels(); ++c) {
    const std::ptrdiff_t stride = image.stride(c);
    for (int top = 0; top < image.height(); top += kTile) {
      const int rows = std::min(kTile, image.height() - top);
      for (int x = 0; x < image.width(); ++x) {
        In in = image.row(c, top) + x;
        Out out = turned.row_to_fill(c, x) + top;
        for (int y = 0; y < rows; ++y) out[y] = in[y * stride];
      }
    }
  }
  return turned;
}

}  // namespace feedbench::pixels

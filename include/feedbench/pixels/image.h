#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>

namespace feedbench::pixels {

using Colour = std::array<std::uint8_t, 3>;

struct Size {
  int width = 0;
  int height = 0;

  bool operator==(const Size&) const = default;
};

struct Region {
  int left = 0;
  int top = 0;
  int width = 0;
  int height = 0;

  Size size() const { return {width, height}; }
  bool lies_in(Size whole) const {
    return left >= 0 && top >= 0 && width > 0 && height > 0 && width <= whole.width - left &&
           height <= whole.height - top;
  }
};

/// 8-bit pixels in one plane or three. Copies, parts and channels share their memory, so only
/// whoever made an image writes to it. Any number of threads may then read it.
class Image {
 public:
  /// Vector loops may read this far past a row's end, and write up to the next multiple of it.
  static constexpr int kRowStep = 64;

  Image() = default;
  /// The pixels are not set. Throws UsageError unless it has 1 or 3 channels, and a pixel.
  Image(Size size, int channels);
  /// One channel in memory that outlives it, and can be read for kRowStep bytes past its end.
  static Image borrowing(const std::uint8_t* pixels, std::size_t stride, Size size);
  /// Of three images of one size and one channel each.
  static Image merged(const Image& first, const Image& second, const Image& third);

  Size size() const { return size_; }
  int width() const { return size_.width; }
  int height() const { return size_.height; }
  int channels() const { return channels_; }

  const std::uint8_t* row(int channel, int y) const {
    return planes_[channel].first.get() + planes_[channel].stride * y;
  }
  std::uint8_t* row_to_fill(int channel, int y) {
    return planes_[channel].first.get() + planes_[channel].stride * y;
  }
  std::ptrdiff_t stride(int channel) const { return planes_[channel].stride; }

  Image channel(int index) const;
  /// Throws UsageError unless `region` lies in it.
  Image part(const Region& region) const;
  Image upside_down() const;

 private:
  struct Channel {
    std::shared_ptr<std::uint8_t> first;
    std::ptrdiff_t stride = 0;
  };

  Size size_;
  int channels_ = 0;
  std::array<Channel, 3> planes_;
};

}  // namespace feedbench::pixels

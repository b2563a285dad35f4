#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "feedbench/core/buffer.h"
#include "feedbench/core/geometry.h"
#include "feedbench/core/limits.h"

namespace feedbench {

/// An image whose values are ids or measurements, which must never be blended.
class Mask {
 public:
  /// A PNG keeps its palette, bands and 16 bits. Throws Error for what cannot be decoded.
  Mask(Bytes image, const Limits& limits);

  /// Set if `image` is stored without loss, and is large areas of a few values.
  static std::optional<Mask> if_it_looks_like_one(Bytes image, const Limits& limits);

  /// False for a TIFF or BMP with a palette of colours, or with more than 8 bits: only a PNG's
  /// values are then read as they are stored.
  bool is_exact() const { return is_exact_; }
  int width() const { return width_; }
  int height() const { return height_; }
  int orientation() const { return orientation_; }

  /// A PNG of `width` x `height`, by nearest, for an output that has its image at `frame`. Its own
  /// pixels are taken to be stored under `orientation`. Padding is 255.
  std::string moved_to(const ImageFrame& frame, int width, int height, int orientation) const;

 private:
  Mask() = default;

  bool read(Bytes image, const Limits& limits, bool only_few_values);
  bool read_png(Bytes image, bool only_few_values);
  void read_other(Bytes image, const Limits& limits);
  Bytes row(std::size_t y) const;

  int width_ = 0;
  int height_ = 0;
  int orientation_ = 1;
  int colour_type_ = 0;  // PNG's.
  int bits_ = 8;
  std::size_t pixel_bytes_ = 1;
  bool is_exact_ = true;
  std::shared_ptr<const void> memory_share_;
  std::vector<std::uint8_t> palette_;
  std::vector<std::uint8_t> pixels_;
};

}  // namespace feedbench

#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "feedbench/decode/decoder.h"
#include "feedbench/decode/image_header.h"

namespace feedbench {

/// An image whose values are ids or measurements, which must never be blended.
class Mask {
 public:
  /// What stands where its image was padded.
  static constexpr std::uint8_t kPadding = 255;

  /// Of an image file, or a .npy file of whole numbers. A PNG keeps its palette, bands and 16 bits.
  /// Throws Error for what cannot be decoded.
  Mask(Bytes file, const Limits& limits);
  /// Set if `image` is stored without loss, and is large areas of a few values.
  static std::optional<Mask> if_it_looks_like_one(Bytes image, const Limits& limits);

  /// False for a TIFF or BMP with a palette of colours, or with more than 8 bits: only a PNG's
  /// values are then read as they are stored.
  bool is_exact() const { return is_exact_; }
  /// Whether its pixels are RGB, and not all grey.
  bool has_colours() const;
  int width() const { return width_; }
  int height() const { return height_; }

  /// Whether it has the size of `image`, as that is stored or as it is upright.
  bool fits(const Decoded& image) const;
  /// What to tell the user if nothing shows whether it turns with `image`; else empty.
  std::string doubt_about(const Decoded& image) const;

  /// These two take it through all that `image` went through, by nearest.

  /// As a PNG of the image's output size. Throws Error for ids that no PNG holds.
  std::string moved_with(const Decoded& image) const;
  /// Fills `ids`, in rows of `width`. Colours are given as 0xRRGGBB.
  void write_ids(const Decoded& image, int width, std::span<std::int64_t> ids) const;

 private:
  Mask() = default;

  bool read(Bytes image, const Limits& limits, bool only_few_values);
  bool read_plain_png(Bytes image, const ImageHeader& header);
  bool read_png(Bytes image, bool only_few_values);
  void read_other(Bytes image, const Limits& limits);
  void read_array(Bytes file);
  Bytes row(std::size_t y) const;
  int orientation_beside(const Decoded& image) const;

  int width_ = 0;
  int height_ = 0;
  int orientation_ = 1;
  int colour_type_ = 0;  // PNG's.
  int bits_ = 8;         // With 32 they are signed. All are big-endian.
  std::size_t pixel_bytes_ = 1;
  bool is_exact_ = true;
  std::shared_ptr<const void> memory_share_;
  std::vector<std::uint8_t> palette_;
  std::vector<std::uint8_t> pixels_;
};

}  // namespace feedbench

#pragma once

#include <algorithm>

#include "decode/byte_order.h"

namespace feedbench {

/// Steps from marker to marker, over stray bytes and entropy-coded data alike.
class JpegMarkers {
 public:
  static constexpr int kEndOfImage = 0xD9;
  static constexpr int kStartOfScan = 0xDA;

  explicit JpegMarkers(Bytes image) : image_(image) {}

  /// Zero at the end of the data.
  int next() {
    while ((at_ = as_text(image_).find('\xFF', at_)) < image_.size() - 1) {
      const int marker = image_[++at_];
      if (marker == kEndOfImage) return marker;
      if (marker <= 1 || marker == 0xFF || (marker >= 0xD0 && marker <= 0xD8)) continue;
      const std::size_t length = std::max<std::size_t>(load_number(image_, at_ + 1, 2, true), 2);
      if (at_ + 1 + length > image_.size()) break;
      body_ = image_.subspan(at_ + 3, length - 2);
      at_ += 1 + length;
      return marker;
    }
    return 0;
  }

  Bytes body() const { return body_; }
  /// All that follows the body.
  Bytes rest() const { return image_.subspan(at_); }

 private:
  Bytes image_;
  Bytes body_;
  std::size_t at_ = 2;
};

}  // namespace feedbench

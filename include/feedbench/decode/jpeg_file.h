#pragma once

#include <optional>

#include "feedbench/pixels/operations.h"

namespace feedbench {

/// A JPEG that libjpeg-turbo would decode without an error, and whose parts can be decoded to the
/// very pixels that it gives by default. Any thread may call it.
class JpegFile {
 public:
  /// Unset unless `bytes` are a whole baseline JPEG, grey or in YCbCr with chroma at full or half
  /// size. It finds that out without decoding. `bytes` must outlive it.
  static std::optional<JpegFile> open(Bytes bytes);

  pixels::Size size() const { return size_; }
  int channels() const { return channels_; }

  /// As grey or RGB. It reads little below `region`, and transforms only that. Unset if the coded
  /// data has a flaw there, which libjpeg would cover up in its own way.
  std::optional<pixels::Image> decode(const pixels::Region& region) const;

  /// `region` resized to `size`, from the smallest of 1/8, 1/4 and 1/2 of the image whose detail
  /// promises 33 dB. Unset if none does, and for a flaw.
  std::optional<pixels::Image> decode_reduced(const pixels::Region& region, pixels::Size size,
                                              Interpolation filter) const;

 private:
  JpegFile() = default;

  Bytes bytes_;
  pixels::Size size_;
  int channels_ = 0;
  std::uint64_t serial_ = 0;
};

}  // namespace feedbench

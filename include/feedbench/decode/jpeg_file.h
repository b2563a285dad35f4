#pragma once

#include <optional>
#include <string>

#include "feedbench/pixels/operations.h"

namespace feedbench {

/// A JPEG that libjpeg-turbo would decode without an error, and whose parts can be decoded to the
/// very pixels that it gives by default. Any thread may call it.
class JpegFile {
 public:
  /// Unset unless `bytes` are a whole baseline JPEG, grey or in YCbCr with chroma at full or half
  /// size. It finds that out without decoding.
  static std::optional<JpegFile> open(std::string bytes);

  const std::string& bytes() const { return bytes_; }
  pixels::Size size() const { return size_; }
  int channels() const { return channels_; }

  /// As grey or RGB. It reads little below `region`, and transforms only that. Unset if the coded
  /// data has a flaw there, which libjpeg would cover up in its own way.
  std::optional<pixels::Image> decode(const pixels::Region& region) const;

  /// Close to `region` resized to `size`, from the image at 1/2, 1/4 or 1/8 of its size. Unset for
  /// a flaw, and where even 1/2 would show.
  std::optional<pixels::Image> decode_reduced(const pixels::Region& region, pixels::Size size,
                                              Interpolation filter) const;

 private:
  JpegFile() = default;

  std::string bytes_;
  pixels::Size size_;
  int channels_ = 0;
  std::uint64_t serial_ = 0;
};

}  // namespace feedbench

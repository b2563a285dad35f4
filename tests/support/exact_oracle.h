#pragma once

#include <algorithm>
#include <vector>

#include "decode/libjpeg.h"
#include "feedbench/core/random.h"
#include "feedbench/decode/jpeg_file.h"

namespace feedbench::test {

/// Interleaved, with libjpeg's defaults. Empty if it fails.
inline std::vector<std::uint8_t> decoded_by_libjpeg(Bytes image) {
  JpegErrors errors;
  jpeg_decompress_struct info{.err = errors.manager()};
  std::vector<std::uint8_t> pixels;
  try {
    errors.read_header(info, image);
    const std::size_t stride = std::size_t{info.image_width} * info.num_components;
    pixels.resize(stride * info.image_height);
    errors.guard([&] {
      jpeg_start_decompress(&info);
      for (JSAMPROW row = pixels.data(); info.output_scanline < info.output_height; row += stride)
        jpeg_read_scanlines(&info, &row, 1);
      jpeg_finish_decompress(&info);
    });
  } catch (const Error&) {
    pixels.clear();
  }
  jpeg_destroy_decompress(&info);
  return pixels;
}

inline pixels::Region any_region(pixels::Size size, Random& random) {
  const auto left = static_cast<int>(random.below(size.width));
  const auto top = static_cast<int>(random.below(size.height));
  return {left, top, 1 + static_cast<int>(random.below(size.width - left)),
          1 + static_cast<int>(random.below(size.height - top))};
}

inline std::vector<std::uint8_t> bytes_of(const pixels::Image& image) {
  std::vector<std::uint8_t> bytes(std::size_t{1} * image.width() * image.height() *
                                  image.channels());
  pixels::store_interleaved(image, bytes.data());
  return bytes;
}

/// Whether libjpeg decodes a file that opens as a JpegFile, and gives the same for all of it and
/// for a part. Unset if it does not open, or decodes neither.
inline std::optional<bool> is_exact(Bytes image, std::uint64_t seed) {
  const std::optional<JpegFile> file = JpegFile::open(image);
  if (!file) return std::nullopt;
  const std::vector<std::uint8_t> expected = decoded_by_libjpeg(image);
  if (expected.empty()) return false;
  const pixels::Image whole = pixels::from_interleaved(expected, file->size());
  Random random(seed);
  std::optional<bool> is_same;
  for (const pixels::Region region :
       {any_region(file->size(), random), {0, 0, whole.width(), whole.height()}}) {
    if (const auto ours = file->decode(region))
      is_same = is_same.value_or(true) && bytes_of(*ours) == bytes_of(whole.part(region));
  }
  return is_same;
}

}  // namespace feedbench::test

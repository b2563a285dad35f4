#pragma once

#include <libdeflate.h>

#include <algorithm>
#include <string>

#include "decode/raster/formats.h"
#include "feedbench/core/error.h"

namespace feedbench::test {

inline std::string big_endian(std::size_t number) {
  return {static_cast<char>(number >> 24), static_cast<char>(number >> 16),
          static_cast<char>(number >> 8), static_cast<char>(number)};
}

inline std::string png_chunk(const std::string& name, std::string_view body) {
  const std::string named = name + std::string(body);
  return big_endian(body.size()) + named +
         big_endian(libdeflate_crc32(0, named.data(), named.size()));
}

/// A PNG whose filtered rows are `noise`, repeated. Its first bytes also choose the size and the
/// kind.
inline std::string png_of_noise(Bytes noise) {
  constexpr std::array<char, 5> kTypes = {0, 4, 2, 6, 3};
  std::size_t taken = 0;
  const auto next = [&]() -> std::size_t {
    return noise.empty() ? 0 : noise[taken++ % noise.size()];
  };
  const std::size_t width = 1 + next() % 100;
  const std::size_t height = 1 + next() % 8;
  const std::size_t kind = next() % 5;
  const std::size_t sample_bytes = kind < 4 ? 1 + next() % 2 : 1;
  std::string rows;
  for (std::size_t y = 0; y < height; ++y) {
    rows += static_cast<char>(next() % 5);
    for (std::size_t i = 0; i < width * (kind % 4 + 1) * sample_bytes; ++i)
      rows += static_cast<char>(next());
  }
  static libdeflate_compressor* const compressor = libdeflate_alloc_compressor(1);
  std::string deflated(2 * rows.size() + 64, '\0');
  deflated.resize(libdeflate_zlib_compress(compressor, rows.data(), rows.size(), deflated.data(),
                                           deflated.size()));
  std::string png =
      "\x89PNG\r\n\x1A\n" + png_chunk("IHDR", big_endian(width) + big_endian(height) +
                                                  std::string{static_cast<char>(8 * sample_bytes),
                                                              kTypes[kind], 0, 0, 0});
  std::string colours(3 * (1 + next()), '\0');
  std::generate(colours.begin(), colours.end(), [&] { return static_cast<char>(next()); });
  if (kind == 4) png += png_chunk("PLTE", colours);
  for (std::string_view rest = deflated; !rest.empty();) {
    const std::string_view part = rest.substr(0, 1 + next() * 8);
    png += png_chunk("IDAT", part);
    rest.remove_prefix(part.size());
  }
  return png + png_chunk("IEND", "");
}

/// Row by row, as RGB.
inline std::vector<std::uint8_t> pixels_of(const Planes& planes) {
  std::vector<std::uint8_t> pixels;
  for (int y = 0; y < planes.plane[0].height; ++y) {
    for (int i = 0; i < 3 * planes.plane[0].width; ++i) {
      const Plane& plane = planes.plane[i % 3 % planes.count()];
      pixels.push_back(plane.pixels[y * plane.stride + i / 3]);
    }
  }
  return pixels;
}

/// Whether libpng gives the pixels and the warning that our decoder does. Unset if ours declines.
/// Throws Error if only libpng does.
inline std::optional<bool> is_like_libpng(Bytes image, const ImageHeader& header) {
  Raster ours(12);
  Raster theirs(12);
  if (!decode_plain_png(image, header, ours)) return std::nullopt;
  decode_png_with_libpng(image, header, theirs);
  return pixels_of(ours.planes()) == pixels_of(theirs.planes()) &&
         ours.warning() == theirs.warning();
}

}  // namespace feedbench::test

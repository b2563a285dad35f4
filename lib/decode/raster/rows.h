#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace feedbench {

/// Copies the first of each pixel's `bands` bytes to `out[0]`, and unless `out[1]` is null, the
/// next two to the others.
void split_bands(const std::uint8_t* pixels, std::size_t count, std::size_t bands,
                 const std::array<std::uint8_t*, 3>& out);

enum class PngFilter : std::uint8_t { none, sub, up, average, paeth };

/// Undoes the filter of a row of `size` bytes, whose pixels have 1 to 8. It may read and write 7
/// bytes past each row.
void unfilter_row(PngFilter filter, const std::uint8_t* filtered, const std::uint8_t* above,
                  std::size_t size, std::size_t pixel_bytes, std::uint8_t* out);

}  // namespace feedbench

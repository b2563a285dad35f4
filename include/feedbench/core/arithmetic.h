#pragma once

#include <cstddef>

namespace feedbench {

/// The unit in which the page cache holds files, and the alignment of a Buffer.
inline constexpr std::size_t kPageBytes = 4096;

constexpr std::size_t divide_up(std::size_t amount, std::size_t step) {
  return (amount + step - 1) / step;
}

constexpr std::size_t round_up_to_pages(std::size_t bytes) {
  return divide_up(bytes, kPageBytes) * kPageBytes;
}

}  // namespace feedbench

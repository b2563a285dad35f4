#pragma once

#include "feedbench/core/buffer.h"

namespace feedbench {

/// The number in `size` bytes at `at`; zero past the end.
inline std::uint64_t load_number(Bytes bytes, std::uint64_t at, std::size_t size, bool big_endian) {
  if (at > bytes.size() || size > bytes.size() - at) return 0;
  std::uint64_t value = 0;
  for (std::size_t i = 0; i < size; ++i)
    value = value << 8 | bytes[at + (big_endian ? i : size - 1 - i)];
  return value;
}

}  // namespace feedbench

#pragma once

#include <cstdint>

namespace feedbench::baseline {

/// Copies entropy-coded bytes from `in` to `out` without the zeros that follow 0xFF, and moves both
/// on. It leaves `in` at a marker's 0xFF, or at `end` if there is none. It may write 64 bytes more.
void copy_to_marker(const std::uint8_t*& in, const std::uint8_t* end, std::uint8_t*& out);

}  // namespace feedbench::baseline

#pragma once

#include <string>

#include "feedbench/core/array.h"
#include "feedbench/core/file.h"

/// NumPy's file of one array.
namespace feedbench {

/// No header that `parse_npy_header` takes is longer.
inline constexpr std::size_t kLongestNpyHeader = 16 << 10;

struct NpyHeader {
  ArrayShape shape;
  bool is_big_endian = false;
  bool is_fortran = false;     ///< Its first index runs fastest.
  std::size_t size_bytes = 0;  ///< The values follow.
  std::string refusal;         ///< Why its values cannot be read; empty if they can.
};

bool starts_as_npy(Bytes head);
/// Throws Error, with the reason alone, if it is damaged or cut short.
NpyHeader parse_npy_header(Bytes head);
/// Of a whole file, whose values are as in memory and which outlives the result. Throws likewise.
HeldArray parse_npy(Bytes file);

/// Its length does not depend on the first side, so it can be written again once that is known.
std::string npy_header_of(const ArrayShape& shape);
inline std::string as_npy(const ArrayShape& shape, Bytes values) {
  return npy_header_of(shape).append(as_text(values));
}

/// Writes an array a few rows at a time, as an AtomicFile does.
class NpyFile {
 public:
  NpyFile(std::string path, const ArrayShape& row);

  void add(Bytes values, std::uint64_t rows = 1);
  void finish(bool durable);

 private:
  AtomicFile file_;
  ArrayShape shape_;
};

}  // namespace feedbench

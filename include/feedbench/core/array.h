#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "feedbench/core/buffer.h"

namespace feedbench {

/// The type of an array's values, as NumPy has it.
struct ElementType {
  enum class Kind : char {
    boolean = 'b',
    natural = 'u',
    integer = 'i',
    real = 'f',
    complex = 'c',
    bytes = 'S',
    unicode = 'U',
  };

  bool is_text() const { return kind == Kind::bytes || kind == Kind::unicode; }
  /// Such as "<f4".
  std::string code() const;
  /// Such as "float32".
  std::string name() const;

  Kind kind = Kind::natural;
  std::uint32_t size_bytes = 1;

  bool operator==(const ElementType&) const = default;
};

/// In memory, an array's values are little-endian, and its last index runs fastest.
struct ArrayShape {
  /// Both are UINT64_MAX if they would be more.
  std::uint64_t elements() const;
  std::uint64_t size_bytes() const;
  /// Along the first axis. A single value is one row.
  std::uint64_t rows() const { return sides.empty() ? 1 : sides[0]; }
  /// Of one of those.
  ArrayShape row() const;
  /// Such as "float32 128 x 64 x 64".
  std::string text() const;

  ElementType type;
  std::vector<std::uint64_t> sides;

  bool operator==(const ArrayShape&) const = default;
};

/// An array's values, with what keeps them alive.
struct HeldArray {
  std::shared_ptr<const ArrayShape> shape;
  Bytes values;
  std::shared_ptr<const void> owner;
};

/// How an array holds a picture.
struct PixelLayout {
  int width = 0;
  int height = 0;
  int channels = 1;        ///< Grey, RGB or RGBA.
  bool is_planar = false;  ///< The channels are its first axis, and not its last.
};

/// Unset unless it is H x W, H x W x C with 1, 3 or 4 channels, or C x H x W with 1 or 3. Its type
/// does not matter.
std::optional<PixelLayout> pixel_layout_of(const ArrayShape& shape);

/// Unset unless each value is a whole number. Booleans are 0 and 1.
std::optional<std::vector<std::int64_t>> whole_numbers_in(ElementType type, Bytes values);

}  // namespace feedbench

#pragma once

#include <span>

#include "readers/formats/codecs.h"

namespace feedbench::arrays {

/// What HDF5 has done to each chunk, by its registered number.
struct Filter {
  enum class Kind : std::uint16_t {
    deflate = 1,
    shuffle = 2,
    fletcher32 = 3,
    lzf = 32000,
    zstd = 32015
  };

  static bool is_known(int number);
  bool compresses() const { return kind != Kind::shuffle && kind != Kind::fletcher32; }

  Kind kind = Kind::deflate;
  std::uint32_t value_bytes = 1;  ///< Of the shuffle.
};

/// A chunk of `size` bytes, from what `filters` made of it in that order, but for those whose bits
/// are set in `skipped`. Without an owner, it lies in `stored`. Throws Damage.
HeldBytes undo_filters(std::span<const Filter> filters, std::uint32_t skipped, Bytes stored,
                       std::uint64_t size, const Decompressor& decompressor);

}  // namespace feedbench::arrays

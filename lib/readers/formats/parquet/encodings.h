#pragma once

#include "readers/formats/parquet/metadata.h"

/// Every call throws Damage.
namespace feedbench::parquet {

/// `count` numbers of `width` bits, in runs that repeat one number or pack several.
std::vector<std::uint32_t> decode_hybrid(Bytes bytes, unsigned width, std::size_t count);

/// Appends `count` values to `cells`, and leaves its rows alone.
void decode_values(Bytes bytes, std::uint64_t encoding, std::size_t count, const Leaf& leaf,
                   const Cells& dictionary, const Decompressor& decompressor, Cells& cells);

}  // namespace feedbench::parquet

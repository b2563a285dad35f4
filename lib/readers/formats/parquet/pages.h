#pragma once

#include "readers/formats/parquet/metadata.h"

namespace feedbench::parquet {

/// Decodes whole pages that hold exactly `rows` rows, with the dictionary first if they need it.
/// Throws Damage.
Cells decode_pages(Bytes bytes, std::size_t rows, const Leaf& leaf, Codec codec,
                   const Decompressor& decompressor);

}  // namespace feedbench::parquet

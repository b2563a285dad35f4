#pragma once

#include "readers/formats/arrays/storage.h"
#include "readers/formats/zip/directory.h"

namespace feedbench::arrays {

/// Of rows that start `header_bytes` into a deflated member, whose data starts at `data_offset`. It
/// is inflated once to find places to start from, which are kept: see `scan_once`. Throws Damage.
StoragePointer deflated_storage(const ShardBytes& file, const zip::Member& member,
                                std::uint64_t data_offset, std::uint64_t header_bytes,
                                const ArrayShape& shape, const ArrayContext& context);

}  // namespace feedbench::arrays

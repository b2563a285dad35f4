#pragma once

#include "suite/copies.h"

namespace feedbench {

/// The first of `units` that fit `limit`, of a reader of arrays, held in memory as they are stored.
/// Loading from it still copies and inflates them, as loading from the page cache does.
std::shared_ptr<const Reader> hold_in_memory(const std::shared_ptr<const Reader>& reader,
                                             std::span<const std::uint32_t> units,
                                             const WorkLimit& limit);

}  // namespace feedbench

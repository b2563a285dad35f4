#pragma once

#include "feedbench/store/store.h"

namespace feedbench {

/// As `store_of`, but null where that makes a new store.
std::shared_ptr<const Store> shared_store_of(const std::string& path);

}  // namespace feedbench

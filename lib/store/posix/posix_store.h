#pragma once

#include "feedbench/store/store.h"

namespace feedbench {

/// The file systems that are mounted on this machine.
std::shared_ptr<const Store> make_posix_store();

}  // namespace feedbench

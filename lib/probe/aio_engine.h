#pragma once

#include "feedbench/io/engine.h"

namespace feedbench {

/// As fio calls Linux's native asynchronous I/O, which containers allow where they block io_uring.
inline constexpr const char* kAioEngine = "libaio";

/// Takes only Reads with a `size` and an `fd` that is open with O_DIRECT, and at most `depth` at
/// once. With `writes`, it writes their buffers. Throws Error.
std::unique_ptr<Engine> make_aio_engine(int depth, bool writes);

}  // namespace feedbench

#pragma once

#include <cstdint>

#include "feedbench/decode/image_header.h"

namespace feedbench {

/// The memory for decoding one large image. All decoders of the process draw on one allowance, so
/// that many threads stay within a container's limit.
class MemoryShare {
 public:
  /// Waits until there is room. Throws Error for an image that could never have it.
  MemoryShare(const ImageHeader& header, bool at_full_size);
  MemoryShare(const MemoryShare&) = delete;
  MemoryShare& operator=(const MemoryShare&) = delete;
  ~MemoryShare();

  /// Whether the decoder must free its buffers before this ends.
  bool is_scarce() const { return bytes_ > 0; }

 private:
  std::uint64_t bytes_ = 0;
};

}  // namespace feedbench

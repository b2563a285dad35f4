#pragma once

#include <algorithm>

#include "feedbench/core/address.h"
#include "feedbench/readers/reader.h"
#include "feedbench/store/store.h"

namespace feedbench {

/// A file's bytes, read on the calling thread. Chunks start small and double, so that a short look
/// does not warm the file and a long one takes few reads.
class StoreSource final : public ChunkSource {
 public:
  StoreSource(const Store& store, std::string path, std::uint64_t first_chunk_bytes)
      : store_(store),
        read_{.path = std::move(path), .size = first_chunk_bytes, .buffer = &buffer_} {}

  Bytes next() override {
    if (ended_) return {};
    store_.read(read_);
    const std::uint64_t asked = read_.size.value_or(0);
    ended_ = read_.error != 0 || buffer_.size() < asked;
    read_.offset += buffer_.size();
    read_.size =
        std::min(2 * asked, is_address(read_.path) ? kLargestFarChunkBytes : kLargestChunkBytes);
    return read_.error == 0 ? buffer_.bytes() : Bytes();
  }

  bool ended_early() override { return read_.error != 0; }

  /// An errno value, or 0.
  int error() const { return read_.error; }
  std::uint64_t read_bytes() const { return read_.offset; }

 private:
  static constexpr std::uint64_t kLargestChunkBytes = 1 << 20;
  static constexpr std::uint64_t kLargestFarChunkBytes = 16
                                                         << 20;  // It comes on several connections.

  const Store& store_;
  Buffer buffer_;
  Read read_;
  bool ended_ = false;
};

}  // namespace feedbench

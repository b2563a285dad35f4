#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string_view>

namespace feedbench {

/// Bytes that somebody else owns.
using Bytes = std::span<const std::uint8_t>;

inline Bytes as_bytes(std::string_view text) {
  return {reinterpret_cast<const std::uint8_t*>(text.data()), text.size()};
}

inline std::string_view as_text(Bytes bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

/// Growable, uninitialised, page-aligned memory: fit for O_DIRECT and for SIMD.
class Buffer {
 public:
  /// Unless it is empty, this many bytes past `size()` may be read: vector loops need no tail.
  static constexpr std::size_t kSlack = 256;

  /// The memory that an empty Buffer takes when it is resized to `size`.
  static std::size_t capacity_for(std::size_t size);

  Buffer() = default;
  explicit Buffer(std::size_t size) { resize(size); }
  Buffer(const Buffer&) = delete;
  Buffer& operator=(const Buffer&) = delete;
  ~Buffer();

  /// Keeps the contents. Never gives memory back. Throws std::bad_alloc.
  void resize(std::size_t size);

  std::uint8_t* data() { return data_; }
  const std::uint8_t* data() const { return data_; }
  std::size_t size() const { return size_; }
  std::size_t capacity() const { return capacity_; }
  Bytes bytes() const { return {data_, size_}; }

 private:
  friend class BufferPool;
  class FreeList;

  void release();

  std::shared_ptr<FreeList> free_list_;  // Of its pool, if it has one.
  std::uint8_t* data_ = nullptr;
  std::size_t size_ = 0;
  std::size_t capacity_ = 0;
};

/// Hands out Buffers whose memory comes back when their last owner lets go. Any thread may call it,
/// and a Buffer may outlive the pool.
class BufferPool {
 public:
  /// Beyond `max_idle_bytes`, the memory that has been idle longest is freed.
  explicit BufferPool(std::size_t max_idle_bytes);
  /// `before_freeing` gets each block's start, on any thread and also after the pool is gone.
  BufferPool(std::size_t max_idle_bytes, std::function<void(void*)> before_freeing);

  /// An empty Buffer. When it grows, it takes idle memory of about the size that it needs.
  std::shared_ptr<Buffer> acquire();

 private:
  std::shared_ptr<Buffer::FreeList> free_list_;
};

}  // namespace feedbench

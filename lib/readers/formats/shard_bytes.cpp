#include "readers/formats/shard_bytes.h"

#include <fmt/format.h>

#include <cerrno>

#include "readers/byte_stream.h"

namespace feedbench {

std::uint64_t ByteCursor::varint() {
  std::uint64_t value = 0;
  for (unsigned shift = 0; shift < 64; shift += 7) {
    const auto byte = number<std::uint8_t>();
    value |= std::uint64_t{byte & 0x7FU} << shift;
    if (byte < 0x80) return value;
  }
  throw Damage("a number in it is damaged");
}

std::int64_t ByteCursor::zigzag() {
  const std::uint64_t value = varint();
  return static_cast<std::int64_t>(value >> 1 ^ (0 - (value & 1)));
}

ShardBytes::ShardBytes(std::shared_ptr<const Store> store, std::string path)
    : store_(std::move(store)), path_(std::move(path)) {
  const EntryStatus status = store_->status(path_);
  errno = status.error;
  if (status.error != 0) throw_errno(path_, "open");
  size_ = status.size_bytes;
}

HeldBytes ShardBytes::read(std::uint64_t offset, std::uint64_t size) const {
  HeldBytes held = holds(offset, size) ? read_up_to(offset, size) : HeldBytes();
  if (held.bytes.size() < size) {
    throw Damage(fmt::format("it is cut short or damaged: {} bytes at byte {} lie past its end",
                             size, offset));
  }
  return held;
}

HeldBytes ShardBytes::read_up_to(std::uint64_t offset, std::uint64_t size) const {
  if (offset >= size_ || size == 0) return {};
  const auto buffer = std::make_shared<Buffer>();
  Read read{.path = path_,
            .offset = offset,
            .size = std::min(size, size_ - offset),
            .buffer = buffer.get()};
  store_->read(read);
  errno = read.error;
  if (read.error != 0) throw_errno(path_, "read");
  return {buffer->bytes(), buffer};
}

std::string ShardBytes::explain(const Damage& damage) const {
  const std::string pointer = lfs_pointer_problem(read_up_to(0, 64).bytes);
  return pointer.empty() ? damage.what() : pointer;
}

}  // namespace feedbench

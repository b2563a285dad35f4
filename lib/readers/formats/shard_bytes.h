#pragma once

#include <cstring>
#include <memory>

#include "feedbench/store/store.h"

/// For parsers of files whose lengths and offsets may be false.
namespace feedbench {

/// The bytes are not what the format says. Its text is the reason of a Defect or a Gap.
class Damage : public Error {
 public:
  using Error::Error;
};

/// Throws Damage("WHAT is damaged") unless `holds`.
inline void require_sound(bool holds, const char* what) {
  if (!holds) throw Damage(std::string(what) + " is damaged");
}

/// Throws Damage if it reaches past the end.
inline Bytes slice_of(Bytes bytes, std::uint64_t offset, std::uint64_t size) {
  if (offset > bytes.size() || size > bytes.size() - offset)
    throw Damage("it is damaged or cut short: a length in it reaches too far");
  return bytes.subspan(offset, size);
}

/// Little-endian. Throws Damage.
template <class Number>
Number number_at(Bytes bytes, std::uint64_t offset) {
  Number number{};
  std::memcpy(&number, slice_of(bytes, offset, sizeof number).data(), sizeof number);
  return number;
}

/// Takes things off the front of some bytes. Every call throws Damage at their end.
struct ByteCursor {
  Bytes take(std::uint64_t size) {
    const Bytes taken = slice_of(rest, 0, size);
    rest = rest.subspan(size);
    return taken;
  }

  template <class Number>
  Number number() {
    return number_at<Number>(take(sizeof(Number)), 0);
  }

  std::uint64_t varint();
  std::int64_t zigzag();

  Bytes rest;
};

/// Bytes with what keeps them alive. Buffer::kSlack more may be read.
struct HeldBytes {
  Bytes bytes;
  std::shared_ptr<const void> owner;
};

/// One file, read in pieces on the calling thread. Any thread may call it.
class ShardBytes {
 public:
  /// Throws Error if the file is missing.
  ShardBytes(std::shared_ptr<const Store> store, std::string path);

  const std::string& path() const { return path_; }
  std::uint64_t size() const { return size_; }
  bool holds(std::uint64_t offset, std::uint64_t size) const {
    return offset <= size_ && size <= size_ - offset;
  }

  /// Throws Damage if the file ends first, and Error if the read fails.
  HeldBytes read(std::uint64_t offset, std::uint64_t size) const;
  /// Less if the file ends first.
  HeldBytes read_up_to(std::uint64_t offset, std::uint64_t size) const;
  /// The problem of a file that cannot be opened: `damage`, unless it is a Git LFS pointer.
  std::string explain(const Damage& damage) const;

 private:
  std::shared_ptr<const Store> store_;
  std::string path_;
  std::uint64_t size_;
};

}  // namespace feedbench

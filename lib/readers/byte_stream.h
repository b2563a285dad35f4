#pragma once

#include <memory>
#include <string>

#include "feedbench/readers/reader.h"

struct inflate_state;

namespace feedbench {

/// A shard's bytes as its parser needs them: inflated if the shard is gzip or zlib, in one member
/// or several, and contiguous across chunks.
class ByteStream {
 public:
  ByteStream(ChunkSource& source, std::uint64_t max_inflate_bytes);
  ~ByteStream();

  /// At least `size` bytes from the current position, or all that are left. Valid until the next
  /// peek.
  Bytes peek(std::size_t size);
  /// Moves past bytes that `peek` returned.
  void skip(std::size_t size);
  std::uint64_t position() const { return position_; }
  /// After the first peek.
  bool is_compressed() const { return wrapper_ != 0; }

  /// Call when a sample has come out: the inflate limit counts from there.
  void note_sample() { fruitless_bytes_ = 0; }
  /// Why inflating failed; empty if it did not.
  const std::string& failure() const { return failure_; }
  /// Once the bytes have run out: see ChunkSource.
  bool ended_early() { return source_.ended_early(); }
  /// Whether they ran out because the shard ends there, so that a record left open is damage.
  bool ended_by_itself() { return failure_.empty() && !ended_early(); }

 private:
  Bytes next_block();
  Bytes inflate_block();
  bool refill();

  ChunkSource& source_;
  std::uint64_t max_inflate_bytes_;
  std::uint64_t fruitless_bytes_ = 0;
  std::uint64_t position_ = 0;
  bool started_ = false;
  std::string failure_;

  Bytes block_;                   // What is left of the latest block.
  Buffer joined_;                 // Bytes from earlier blocks, which come before `block_`,
  std::size_t joined_start_ = 0;  // from this index on.

  std::unique_ptr<inflate_state> inflater_;
  std::uint32_t wrapper_ = 0;
  Buffer inflated_;
};

inline constexpr const char* kLfsPointerProblem =
    "this is a Git LFS pointer, not the data: run 'git lfs pull'";

/// The reason to give for a Git LFS pointer; empty if `head` is something else.
std::string lfs_pointer_problem(Bytes head);

}  // namespace feedbench

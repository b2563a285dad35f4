#include "readers/byte_stream.h"

#include <isa-l/igzip_lib.h>

#include <algorithm>
#include <cstring>
#include <utility>

#include "feedbench/core/text.h"
#include "feedbench/readers/format.h"

namespace feedbench {
namespace {

constexpr std::size_t kInflatedBlockBytes = std::size_t{256} << 10;

// A plain shard can start with either magic number, so the formats are asked first.
std::uint32_t detect_wrapper(Bytes head) {
  if (head.size() < 3 || format_of_content(head)) return 0;
  if (head[0] == 0x1F && head[1] == 0x8B && head[2] == 8) return ISAL_GZIP;
  // Nor is a length with a damaged CRC taken for zlib, whose first 8 bytes never end in three
  // zeros.
  const bool like_a_length = head.size() >= 8 && (head[5] | head[6] | head[7]) == 0;
  const bool zlib =
      (head[0] & 0x8F) == 0x08 && (head[0] << 8 | head[1]) % 31 == 0 && (head[1] & 0x20) == 0;
  return zlib && !like_a_length ? ISAL_ZLIB : 0;
}

}  // namespace

std::string lfs_pointer_problem(Bytes head) {
  if (!as_text(head).starts_with("version https://git-lfs")) return {};
  return kLfsPointerProblem;
}

ByteStream::ByteStream(ChunkSource& source, std::uint64_t max_inflate_bytes)
    : source_(source), max_inflate_bytes_(max_inflate_bytes) {}

ByteStream::~ByteStream() = default;

Bytes ByteStream::peek(std::size_t size) {
  if (joined_start_ == joined_.size()) {
    if (block_.empty()) block_ = next_block();
    if (block_.size() >= size) return block_;
  }
  std::size_t held = joined_.size() - joined_start_;
  if (held < size) {
    if (held > 0) std::memmove(joined_.data(), joined_.data() + joined_start_, held);
    joined_start_ = 0;
    joined_.resize(held);
    while (held < size && (!block_.empty() || !(block_ = next_block()).empty())) {
      const std::size_t taken = std::min(size - held, block_.size());
      // Grown by doubling as bytes arrive, so that a false length sets no memory aside.
      if (held + taken + Buffer::kSlack > joined_.capacity())
        joined_.resize(std::min(size, 2 * (held + taken)));
      joined_.resize(held + taken);
      std::memcpy(joined_.data() + held, block_.data(), taken);
      held += taken;
      block_ = block_.subspan(taken);
    }
  }
  return joined_.bytes().subspan(joined_start_);
}

void ByteStream::skip(std::size_t size) {
  position_ += size;
  if (joined_start_ < joined_.size()) {
    joined_start_ += size;
  } else {
    block_ = block_.subspan(size);
  }
}

Bytes ByteStream::next_block() {
  if (inflater_) return inflate_block();
  const Bytes chunk = source_.next();
  if (std::exchange(started_, true) || (wrapper_ = detect_wrapper(chunk)) == 0) return chunk;
  inflater_ = std::make_unique<inflate_state>();
  isal_inflate_init(inflater_.get());
  inflater_->crc_flag = wrapper_;
  inflater_->next_in = const_cast<std::uint8_t*>(chunk.data());
  inflater_->avail_in = static_cast<std::uint32_t>(chunk.size());
  inflated_.resize(kInflatedBlockBytes);
  return inflate_block();
}

bool ByteStream::refill() {
  if (inflater_->avail_in > 0) return true;
  const Bytes chunk = source_.next();
  inflater_->next_in = const_cast<std::uint8_t*>(chunk.data());
  inflater_->avail_in = static_cast<std::uint32_t>(chunk.size());
  return !chunk.empty();
}

Bytes ByteStream::inflate_block() {
  inflate_state& state = *inflater_;
  while (failure_.empty()) {
    if (fruitless_bytes_ > max_inflate_bytes_) {
      failure_ = "it inflates past the limit of " +
                 format_bytes(static_cast<double>(max_inflate_bytes_)) + " without a sample (" +
                 option_name("max_inflate_bytes", "--max-inflate-bytes") + ")";
      break;
    }
    if (state.block_state == ISAL_BLOCK_FINISH) {
      // Zeros may pad the file; anything else starts another member.
      for (; refill() && *state.next_in == 0; --state.avail_in) ++state.next_in;
      if (state.avail_in == 0) break;
      isal_inflate_reset(&state);
      state.crc_flag = wrapper_;
    }
    const bool had_input = refill();
    state.next_out = inflated_.data();
    state.avail_out = kInflatedBlockBytes;
    const int status = isal_inflate(&state);
    const std::size_t produced = kInflatedBlockBytes - state.avail_out;
    fruitless_bytes_ += produced;
    if (status != ISAL_DECOMP_OK) {
      failure_ = "the compressed data is damaged; nothing after this point can be reached";
    } else if (produced == 0 && !had_input && state.block_state != ISAL_BLOCK_FINISH) {
      if (source_.ended_early()) break;
      failure_ = "the compressed data is cut short";
    }
    if (produced > 0) return inflated_.bytes().first(produced);
  }
  return {};
}

}  // namespace feedbench

#include "readers/formats/video/ffmpeg/input.h"

#include <algorithm>

namespace feedbench::video {
namespace {

// Reads grow while they follow one another.
constexpr std::uint64_t kLargestBlockBytes = 2 << 20;
// The packet that was just demuxed is looked at again.
constexpr std::uint64_t kKeptBehindBytes = 1 << 20;

}  // namespace

Input::Input(const ShardBytes& file)
    : file_(file),
      io_(adopt(ffmpeg().avio_alloc_context(
          make_io_buffer(), kIoBufferBytes, 0, this,
          [](void* self, std::uint8_t* out, int size) {
            return static_cast<Input*>(self)->read(out, size);
          },
          nullptr,
          [](void* self, std::int64_t offset, int whence) {
            return static_cast<Input*>(self)->seek(offset, whence);
          }))) {}

Bytes Input::view(std::uint64_t offset, std::uint64_t size) {
  if (offset >= file_.size()) return {};
  size = std::min(size, file_.size() - offset);
  const std::uint64_t end = window_offset_ + window_.size();
  if (offset < window_offset_ || offset + size > end) {
    const bool follows = offset >= window_offset_ && offset <= end;
    block_bytes_ = std::clamp<std::uint64_t>(follows ? 2 * block_bytes_ : 0, kIoBufferBytes,
                                             kLargestBlockBytes);
    const std::uint64_t kept = follows ? std::min(offset - window_offset_, kKeptBehindBytes) : 0;
    window_.erase(0, follows ? offset - kept - window_offset_ : window_.size());
    window_offset_ = offset - kept;
    const std::uint64_t from = window_offset_ + window_.size();
    window_ += as_text(file_.read_up_to(from, std::max(block_bytes_, offset + size - from)).bytes);
  }
  return as_bytes(std::string_view(window_).substr(offset - window_offset_, size));
}

void Input::pretend(std::uint64_t offset, std::uint64_t size) {
  io_->direct = 1;
  pretended_offset_ = offset;
  pretended_end_ = std::min(offset + size, file_.size());
}

void Input::rethrow_failure() const {
  if (failure_) std::rethrow_exception(failure_);
}

int Input::read(std::uint8_t* out, int size) {
  auto count = static_cast<std::uint64_t>(size);
  if (position_ >= pretended_offset_ && position_ < pretended_end_) {
    count = std::min(count, pretended_end_ - position_);
  } else {
    try {
      rethrow_failure();
      const Bytes bytes = view(position_, count);
      std::copy(bytes.begin(), bytes.end(), out);
      count = bytes.size();
    } catch (...) {
      failure_ = std::current_exception();
      return AVERROR(EIO);
    }
  }
  position_ += count;
  return count > 0 ? static_cast<int>(count) : AVERROR_EOF;
}

std::int64_t Input::seek(std::int64_t offset, int whence) {
  if ((whence & AVSEEK_SIZE) != 0) return static_cast<std::int64_t>(file_.size());
  if ((whence & ~AVSEEK_FORCE) != SEEK_SET || offset < 0) return AVERROR(EINVAL);
  position_ = static_cast<std::uint64_t>(offset);
  return offset;
}

}  // namespace feedbench::video

#pragma once

#include <exception>

#include "readers/formats/shard_bytes.h"
#include "readers/formats/video/ffmpeg/library.h"

namespace feedbench::video {

/// One file of a Store, as all that a demuxer can read.
class Input {
 public:
  explicit Input(const ShardBytes& file);
  Input(const Input&) = delete;
  Input& operator=(const Input&) = delete;

  AVIOContext* io() const { return io_.get(); }

  /// Less if the file ends first. Valid until the next read.
  Bytes view(std::uint64_t offset, std::uint64_t size);
  /// Reads of these bytes then fetch nothing, and leave their memory as it is.
  void pretend(std::uint64_t offset, std::uint64_t size);
  /// For a read that failed under FFmpeg.
  void rethrow_failure() const;

 private:
  int read(std::uint8_t* out, int size);
  std::int64_t seek(std::int64_t offset, int whence);

  const ShardBytes& file_;
  Owned<AVIOContext> io_;
  std::uint64_t position_ = 0;
  std::string window_;
  std::uint64_t window_offset_ = 0;
  std::uint64_t block_bytes_ = 0;
  std::uint64_t pretended_offset_ = 0;
  std::uint64_t pretended_end_ = 0;
  std::exception_ptr failure_;
};

}  // namespace feedbench::video

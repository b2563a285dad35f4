#pragma once

#include <fcntl.h>

#include "feedbench/io/engine.h"

namespace feedbench {

/// The progress of one Read. Engines differ only in how they make the system calls that it asks
/// for.
class Transfer {
 public:
  /// Non-blocking, so that a FIFO cannot hang the open.
  static constexpr int kOpenFlags = O_RDONLY | O_CLOEXEC | O_NONBLOCK;

  explicit Transfer(Read& read);

  /// Each takes a system call's result (negative: an errno) and says whether to read on.
  bool on_open(int result);
  bool on_read(std::int64_t result);

  std::uint8_t* destination() const { return read_->buffer->data() + done_; }
  unsigned length() const;
  std::uint64_t offset() const { return read_->offset + done_; }
  int fd() const { return fd_; }
  bool must_close() const { return fd_ >= 0 && read_->fd < 0; }
  Read& read() const { return *read_; }

 private:
  bool reserve(std::uint64_t size);
  bool finish(int error);

  Read* read_;
  int fd_ = -1;
  std::uint64_t done_ = 0;
  std::uint64_t expected_ = 0;
};

std::unique_ptr<Engine> make_uring_engine(int depth);

}  // namespace feedbench

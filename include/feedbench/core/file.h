#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <utility>

#include "feedbench/core/buffer.h"

namespace feedbench {

/// Owns a file descriptor. Negative means none.
class Descriptor {
 public:
  explicit Descriptor(int fd = -1) : fd_(fd) {}
  Descriptor(Descriptor&& other) noexcept : fd_(std::exchange(other.fd_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(fd_, other.fd_);
    return *this;
  }
  ~Descriptor();

  int get() const { return fd_; }
  int release() { return std::exchange(fd_, -1); }
  explicit operator bool() const { return fd_ >= 0; }

 private:
  int fd_;
};

/// Opens `path` to read, without waiting on a FIFO. On failure the result is empty and errno is
/// set.
Descriptor open_to_read(const std::string& path, int extra_flags = 0);

/// The whole file, or nothing with errno set. Works on /proc and /sys.
std::optional<std::string> read_text(const std::string& path);

/// Writes all of `bytes`, or throws an Error that names `path`.
void write_all(const Descriptor& file, Bytes bytes, const std::string& path);

/// How many more descriptors this process may open.
int spare_descriptors();

/// A file that appears under its name only when it is whole. Destroyed uncommitted, it leaves
/// nothing. Every call throws an Error that names the file.
class AtomicFile {
 public:
  /// Unfinished files are hidden, and end in this.
  static constexpr const char* kPartialSuffix = ".feedbench-partial";

  explicit AtomicFile(std::string path);
  AtomicFile(const AtomicFile&) = delete;
  AtomicFile& operator=(const AtomicFile&) = delete;
  ~AtomicFile();

  void append(Bytes bytes);
  /// Writes over the first bytes, as for a header that holds a count.
  void overwrite_start(Bytes bytes) { write_at(0, bytes); }
  /// Likewise anywhere up to `size()`. It may lengthen the file.
  void write_at(std::uint64_t offset, Bytes bytes);
  /// Replaces whatever has the name. With `durable`, the bytes reach storage first.
  void commit(bool durable = false);
  std::uint64_t size() const { return size_; }

 private:
  void flush();

  std::string path_;
  std::string partial_path_;
  Descriptor file_;
  std::string pending_;
  std::uint64_t size_ = 0;
};

/// Writes `bytes` through an AtomicFile.
void write_file(const std::string& path, Bytes bytes);

}  // namespace feedbench

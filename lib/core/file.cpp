#include "feedbench/core/file.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdio>
#include <filesystem>

#include "feedbench/core/error.h"

namespace feedbench {

Descriptor::~Descriptor() {
  const int saved = errno;
  if (fd_ >= 0) close(fd_);
  errno = saved;
}

Descriptor open_to_read(const std::string& path, int extra_flags) {
  return Descriptor(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK | extra_flags));
}

std::optional<std::string> read_text(const std::string& path) {
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file) return std::nullopt;
  std::string text;
  std::array<char, 65536> block;
  while (true) {
    const ssize_t got = read(file.get(), block.data(), block.size());
    if (got == 0) return text;
    if (got > 0) text.append(block.data(), static_cast<std::size_t>(got));
    if (got < 0 && errno != EINTR) return std::nullopt;
  }
}

void write_all(const Descriptor& file, Bytes bytes, const std::string& path) {
  while (!bytes.empty()) {
    const ssize_t wrote = write(file.get(), bytes.data(), bytes.size());
    if (wrote < 0 && errno != EINTR) throw_errno(path, "write");
    if (wrote > 0) bytes = bytes.subspan(static_cast<std::size_t>(wrote));
  }
}

int spare_descriptors() {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  std::error_code no_proc;
  const std::filesystem::directory_iterator open_now("/proc/self/fd", no_proc);
  const auto used = static_cast<int>(std::distance(begin(open_now), end(open_now)));
  return static_cast<int>(std::min<rlim_t>(limit.rlim_cur, 1 << 20)) - used;
}

AtomicFile::AtomicFile(std::string path) : path_(std::move(path)) {
  // Named by a hash, since the real name may already be as long as names get.
  partial_path_ = std::filesystem::path(path_).replace_filename(
      fmt::format(".{:x}{}", std::hash<std::string>()(path_), kPartialSuffix));
  file_ = Descriptor(
      open(partial_path_.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC | O_NOFOLLOW, 0666));
  if (!file_) throw_errno(path_, "create");
}

AtomicFile::~AtomicFile() {
  if (!partial_path_.empty()) unlink(partial_path_.c_str());
}

void AtomicFile::append(Bytes bytes) {
  pending_ += as_text(bytes);
  size_ += bytes.size();
  if (pending_.size() >= std::size_t{1} << 20) flush();
}

void AtomicFile::write_at(std::uint64_t offset, Bytes bytes) {
  const std::size_t old = std::min<std::uint64_t>(bytes.size(), size_ - offset);
  if (old > 0) {
    flush();
    if (pwrite(file_.get(), bytes.data(), old, static_cast<off_t>(offset)) !=
        static_cast<ssize_t>(old))
      throw_errno(path_, "write");
  }
  append(bytes.subspan(old));
}

void AtomicFile::flush() {
  write_all(file_, as_bytes(pending_), path_);
  pending_.clear();
}

void AtomicFile::commit(bool durable) {
  flush();
  if (durable && fdatasync(file_.get()) != 0) throw_errno(path_, "write");
  // NFS reports a full disk only here.
  if (close(file_.release()) != 0) throw_errno(path_, "write");
  if (std::rename(partial_path_.c_str(), path_.c_str()) != 0) throw_errno(path_, "create");
  partial_path_.clear();
}

void write_file(const std::string& path, Bytes bytes) {
  AtomicFile file(path);
  file.append(bytes);
  file.commit();
}

}  // namespace feedbench

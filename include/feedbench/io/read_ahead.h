#pragma once

#include <deque>
#include <map>
#include <thread>

#include "feedbench/core/mutex.h"
#include "feedbench/io/engine.h"

namespace feedbench {

/// Reads whole files before they are asked for, on a thread of its own. Any thread may call it, but
/// not a forked process.
class ReadAhead {
 public:
  /// It holds at most `most_bytes`, with the reads under way. A file of more than a third of that
  /// is not read.
  ReadAhead(EngineFactory make_engine, int depth, std::uint64_t most_bytes);
  /// Waits for the reads that have begun.
  ~ReadAhead();

  /// In the order in which they will be taken. One that is wanted already keeps its place.
  void want(const std::vector<std::string>& paths);

  /// Hands a file over, once it has come. Unset if that takes longer than `timeout`. Null if it was
  /// not wanted, could not be read or has no room: read it yourself then.
  std::optional<std::shared_ptr<Buffer>> take(const std::string& path, Duration timeout);

  void forget(const std::vector<std::string>& paths);

  /// Of all the files that have come so far.
  std::uint64_t bytes_read();

 private:
  struct File;
  using Files = std::vector<std::shared_ptr<File>>;

  void drive(const EngineFactory& make_engine);
  std::uint64_t limit_for(const File& file) const FEEDBENCH_REQUIRES(mutex_);
  bool has_room_for(const File& file) const FEEDBENCH_REQUIRES(mutex_);
  Files start_reads() FEEDBENCH_REQUIRES(mutex_);
  void finish(const Read& read) FEEDBENCH_REQUIRES(mutex_);
  void drop(const std::string& path) FEEDBENCH_REQUIRES(mutex_);

  const std::size_t depth_;
  const std::uint64_t most_bytes_;

  Mutex mutex_;
  Condition changed_;
  std::map<std::string, std::shared_ptr<File>> wanted_ FEEDBENCH_GUARDED_BY(mutex_);
  std::deque<std::shared_ptr<File>> waiting_ FEEDBENCH_GUARDED_BY(mutex_);
  Files under_way_ FEEDBENCH_GUARDED_BY(mutex_);
  std::uint64_t reserved_bytes_ FEEDBENCH_GUARDED_BY(mutex_) = 0;
  std::uint64_t files_read_ FEEDBENCH_GUARDED_BY(mutex_) = 0;
  std::uint64_t bytes_read_ FEEDBENCH_GUARDED_BY(mutex_) = 0;
  bool is_over_ FEEDBENCH_GUARDED_BY(mutex_) = false;
  std::thread driver_;
};

}  // namespace feedbench

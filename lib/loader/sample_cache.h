#pragma once

#include <map>

#include "feedbench/core/mutex.h"
#include "feedbench/core/record.h"

namespace feedbench {

/// What earlier epochs have read. Nothing is ever evicted: in a new random order, one part of the
/// data is as good as another. Any thread may call it.
class SampleCache {
 public:
  /// A unit's records, or the bytes of what can only be parsed as a whole: a stream or a group.
  struct Kept {
    std::vector<Record> records;
    std::shared_ptr<Buffer> bytes;
    std::uint64_t read_bytes = 0;
  };

  /// Of the fetch at `offset` in `unit`, or null. It lives as long as the cache.
  const Kept* find(std::uint32_t unit, std::uint64_t offset) const;

  // These do nothing once it is full.
  void keep(std::uint32_t unit, std::uint64_t offset, Bytes bytes);
  /// Leaves out what a failed read has spoilt. Kept records come to own their images.
  void keep(std::uint32_t unit, std::uint64_t offset, std::vector<Record>& records,
            std::uint64_t read_bytes);

  /// What to tell the user, once it is full; and only once.
  std::optional<std::string> take_note();

 private:
  bool make_room(std::uint64_t bytes);
  void add(std::uint32_t unit, std::uint64_t offset, Kept&& kept);

  mutable Mutex mutex_;
  std::map<std::pair<std::uint32_t, std::uint64_t>, Kept> fetches_ FEEDBENCH_GUARDED_BY(mutex_);
  double bytes_ FEEDBENCH_GUARDED_BY(mutex_) = 0;
  double allowed_bytes_ FEEDBENCH_GUARDED_BY(mutex_) = 0;  // Until the memory is looked at again.
  bool is_full_ FEEDBENCH_GUARDED_BY(mutex_) = false;
  bool has_told_ FEEDBENCH_GUARDED_BY(mutex_) = false;
};

}  // namespace feedbench

#pragma once

#include <deque>
#include <map>

#include "feedbench/core/mutex.h"
#include "feedbench/store/store.h"

namespace feedbench {

/// Stands in for the page cache while the headers and footers of objects are parsed: each small
/// read would be a round trip. Any thread may call it.
class BlockCache {
 public:
  /// As Store::read.
  void read(const Store& store, Read& read);
  /// From now on reads go straight to the store.
  void close();

 private:
  using Place = std::pair<std::string, std::uint64_t>;  // A path, and a block's number.

  bool copy_if_held(Read& read);
  void hold(const Read& read);

  std::atomic<bool> is_open_ = true;
  Mutex mutex_;
  std::map<Place, std::string> blocks_ FEEDBENCH_GUARDED_BY(mutex_);
  std::deque<Place> by_age_ FEEDBENCH_GUARDED_BY(mutex_);
};

}  // namespace feedbench

#pragma once

#include "feedbench/core/mutex.h"
#include "feedbench/loader/stats.h"

namespace feedbench {

/// One thread's part of an epoch's Stats. Its mutex is only ever contended by a reader of the sum.
class alignas(64) ThreadStats {
 public:
  /// Calls `update` with the Stats.
  template <class Update>
  void write(const Update& update) {
    const MutexLock lock(mutex_);
    update(stats_);
  }

  void add_to(Stats& sum);

 private:
  Mutex mutex_;
  Stats stats_ FEEDBENCH_GUARDED_BY(mutex_);
};

}  // namespace feedbench

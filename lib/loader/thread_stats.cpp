#include "loader/thread_stats.h"

#include <algorithm>

namespace feedbench {

void ThreadStats::add_to(Stats& sum) {
  const MutexLock lock(mutex_);
  for (const auto count :
       {&Stats::batches, &Stats::images, &Stats::skipped, &Stats::warned, &Stats::encoded_bytes,
        &Stats::bytes_read, &Stats::page_bytes, &Stats::frames_decoded})
    sum.*count += stats_.*count;
  for (std::size_t stage = 0; stage < sum.stages.size(); ++stage)
    sum.stages[stage].merge(stats_.stages[stage]);
  sum.trace.insert(sum.trace.end(), stats_.trace.begin(), stats_.trace.end());
  sum.started = std::max(sum.started, stats_.started);
  sum.sent += stats_.sent;
  sum.found_depth = std::max(sum.found_depth, stats_.found_depth);
  sum.busiest_fetcher = std::max(sum.busiest_fetcher, stats_.busiest_fetcher);
  sum.lock_wait += stats_.lock_wait;
}

}  // namespace feedbench

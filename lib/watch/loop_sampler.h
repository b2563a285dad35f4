#pragma once

#include "feedbench/host/processes.h"
#include "feedbench/result/training.h"

namespace feedbench {

/// Tells from outside whether a training loop waits for its data. A DataLoader's workers all rest
/// only while the loop leaves their batches lying. A loop without workers loads while it reads one
/// file after another, and steps in between.
class LoopSampler {
 public:
  static constexpr int kTickMs = 10;

  void follow(const std::vector<int>& tree);
  /// Call it about every kTickMs.
  void tick();
  /// Unset if the looks were too few, or show neither.
  std::optional<OutsideLoop> summary() const;

 private:
  void look_at_workers();
  void look_at_reader(const ThreadInfo& reader);

  std::vector<ThreadInfo> workers_;
  std::size_t most_workers_ = 0;
  std::uint64_t ticks_ = 0;
  double worker_looks_ = 0;
  double all_resting_ = 0;
  double workers_at_work_ = 0;
  double times_woken_ = 0;
  double worker_seconds_ = 0;
  bool were_resting_ = false;

  std::optional<ThreadInfo> reader_;  // The main thread of the process that has read most.
  double read_bytes_ = 0;
  double reader_looks_ = 0;
  double reading_ = 0;
  double reader_at_work_ = 0;
  int ticks_since_read_ = 0;
};

}  // namespace feedbench

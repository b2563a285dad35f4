#pragma once

#include "loader/batch_assembler.h"
#include "loader/pipeline.h"

namespace feedbench {

/// The consumer's side of one epoch: its waiting, its problems, and a rank's filling up.
class EpochRun {
 public:
  EpochRun(LoaderParts& parts, Plan plan);

  /// Whether the next batch, or the end, came before `deadline`.
  bool wait_until(Instant deadline);
  /// After `wait_until` has returned true.
  std::optional<Batch> take();

  Stats stats() const { return pipeline_->stats(); }

 private:
  void start_lap(Plan plan, Stats stats);
  void end_lap();
  void absorb(PendingBatch& pending);
  void offer(Batch batch);
  void on_problem(std::uint32_t unit, Problem problem);
  void report_problems();
  void report_waiting();

  LoaderParts& parts_;
  const LoaderOptions& options_;
  BatchAssembler assembler_;
  bool is_mixed_;
  std::unique_ptr<Pipeline> pipeline_;
  std::optional<Batch> ready_;
  bool ended_ = false;
  std::optional<Instant> waiting_since_;
  std::deque<Problem> unreported_;
  std::deque<Problem> latest_problems_;

  // With Plan::fill_up, the share is gone through in laps until no batch is owed.
  std::optional<Plan> share_;
  std::uint64_t lap_ = 0;
  std::uint64_t batches_owed_ = 0;
  bool lap_is_fruitless_ = false;  // It began at the share's start, and has given no batch yet.
};

/// The batches that `records` good samples make.
std::uint64_t batches_of(std::uint64_t records, const LoaderOptions& options);

}  // namespace feedbench

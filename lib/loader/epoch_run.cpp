#include "loader/epoch_run.h"

#include <algorithm>

#include "feedbench/core/arithmetic.h"
#include "feedbench/core/stall.h"

namespace feedbench {
namespace {

constexpr Duration kCallbackInterval = std::chrono::milliseconds(100);
// The records of several ranges, or groups, come in turn.
constexpr std::size_t kMixedProblems = 256;

}  // namespace

std::uint64_t batches_of(std::uint64_t records, const LoaderOptions& options) {
  return options.drop_last ? records / options.batch_size : divide_up(records, options.batch_size);
}

EpochRun::EpochRun(LoaderParts& parts, Plan plan)
    : parts_(parts),
      options_(parts.options),
      assembler_(options_.batch_size),
      is_mixed_(parts.grouping || options_.shuffle_buffer > 0 || plan.shuffle_bytes > 0) {
  if (plan.fill_up && plan.records > 0 && plan.records != kUnlimited) {
    const std::uint64_t due = batches_of(plan.records, options_);
    const std::uint64_t done =
        plan.resume_after_batches.value_or(divide_up(plan.resume_at, options_.batch_size));
    batches_owed_ = due - std::min(due, done);
    lap_ = plan.resume_at / plan.records;
    plan.resume_at %= plan.records;
    share_ = plan;
    share_->resume_at = 0;
    share_->padding = plan.records;
    if (lap_ > 0) plan.padding = plan.records;
    ended_ = lap_ > 0 && batches_owed_ == 0;
    if (ended_) plan = {};
  }
  start_lap(std::move(plan), {.started = Clock::now()});
}

void EpochRun::start_lap(Plan plan, Stats stats) {
  lap_is_fruitless_ = plan.resume_at == 0;
  pipeline_ = std::make_unique<Pipeline>(parts_, std::move(plan), std::move(stats));
}

void EpochRun::end_lap() {
  if (Batch rest = assembler_.take_rest(); rest.size() > 0 && !options_.drop_last)
    return offer(std::move(rest));
  ended_ = batches_owed_ == 0 || lap_is_fruitless_;
  if (batches_owed_ == 0) return;
  if (lap_is_fruitless_) throw Error("this rank's share has too few good samples for a batch");
  ++lap_;
  start_lap(*share_, stats());
}

void EpochRun::offer(Batch batch) {
  lap_is_fruitless_ = false;
  if (batches_owed_ > 0) --batches_owed_;
  if (lap_ > 0) {
    for (Sample& sample : batch.samples) sample.position += lap_ * share_->records;
    ended_ = batches_owed_ == 0;
    if (ended_) pipeline_->stop();
  }
  ready_ = std::move(batch);
}

void EpochRun::absorb(PendingBatch& pending) {
  auto full = assembler_.absorb(pending, std::bind_front(&EpochRun::on_problem, this));
  if (full) offer(std::move(*full));
}

void EpochRun::on_problem(std::uint32_t unit, Problem problem) {
  const bool skipped = problem.skipped;
  problem.path = parts_.reader->path(unit);
  if (problem.read_error == 0) parts_.reader->locate(unit, problem);
  if (skipped && (!options_.skip_bad_samples || fault_of(problem.read_error) != Fault::file)) {
    pipeline_->stop();
    throw Error(describe(problem));
  }
  if (lap_ > 0) return;  // The first lap has met it.
  pipeline_->count([&](Stats& stats) { ++(skipped ? stats.skipped : stats.warned); });
  // A range that cannot be read loses all its records for one reason, as does a damaged group.
  if (std::find(latest_problems_.begin(), latest_problems_.end(), problem) !=
      latest_problems_.end())
    return;
  if (latest_problems_.size() == (is_mixed_ ? kMixedProblems : 1)) latest_problems_.pop_back();
  latest_problems_.push_front(problem);
  unreported_.push_back(problem);
}

// One at a time, and with the batch put aside, since the callback may throw.
void EpochRun::report_problems() {
  while (!unreported_.empty()) {
    const Problem problem = std::move(unreported_.front());
    unreported_.pop_front();
    if (options_.on_problem) options_.on_problem(problem);
  }
}

void EpochRun::report_waiting() {
  const auto stalled = pipeline_->take_stalled_unit(kStallTime);
  if (stalled && options_.on_stall) options_.on_stall(parts_.reader->path(*stalled));
  if (stalled && !options_.on_stall) report_stall(parts_.reader->path(*stalled));
  if (options_.on_wait) options_.on_wait();
}

bool EpochRun::wait_until(Instant deadline) {
  if (!waiting_since_) waiting_since_ = Clock::now();
  for (report_problems(); !ready_ && !ended_; report_problems()) {
    try {
      if (const auto pending =
              pipeline_->next_batch(std::min(deadline, Clock::now() + kCallbackInterval))) {
        *pending ? absorb(**pending) : end_lap();
        continue;
      }
    } catch (...) {
      ended_ = true;
      throw;
    }
    report_waiting();
    if (Clock::now() >= deadline) return false;
  }
  return true;
}

std::optional<Batch> EpochRun::take() {
  std::optional<Batch> batch = std::exchange(ready_, std::nullopt);
  const Instant now = Clock::now();
  const Instant asked = std::exchange(waiting_since_, std::nullopt).value_or(now);
  if (!batch) return batch;
  pipeline_->note_consumer_wait(asked, now);
  std::uint64_t encoded_bytes = 0;
  for (const Sample& sample : batch->samples) encoded_bytes += sample.encoded_bytes;
  pipeline_->count([&](Stats& stats) {
    ++stats.batches;
    stats.images += batch->size();
    stats.encoded_bytes += encoded_bytes;
  });
  return batch;
}

}  // namespace feedbench

#include "watch/loop_sampler.h"

#include <utility>

#include "feedbench/diagnose/thresholds.h"

namespace feedbench {
namespace {

constexpr std::string_view kWorkerName = "pt_data_worker";
// Each worker is looked at so often, and all together cost as much as one reader.
constexpr std::size_t kTicksPerWorker = 2;
constexpr double kFewestLooks = 20;
// A job that has hung rests too, so a healthy one must be seen to go on.
constexpr double kFewestBatchesSeen = 3;
// Of CPU time: more than a resting worker takes to see whether its parent lives.
constexpr double kLeastBatchSeconds = 0.0004;
// More than a log or a pipe's message.
constexpr double kLeastReadBytes = 1024;
// An image may be decoded for this many ticks after it has been read.
constexpr int kTicksPerImage = 3;

}  // namespace

void LoopSampler::follow(const std::vector<int>& tree) {
  workers_.clear();
  double most_bytes = 0;
  const int before = reader_ ? reader_->id() : 0;
  for (const int pid : tree) {
    const ThreadInfo main(pid, pid);
    if (main.name() == kWorkerName) {
      workers_.push_back(main);
    } else if (const double bytes = main.read_bytes(); bytes > most_bytes) {
      most_bytes = bytes, reader_ = main;
    }
  }
  most_workers_ = std::max(most_workers_, workers_.size());
  if (reader_ && reader_->id() != before) read_bytes_ = most_bytes;
}

void LoopSampler::tick() {
  if (!workers_.empty()) {
    if (++ticks_ % (kTicksPerWorker * workers_.size()) == 0) look_at_workers();
  } else if (reader_ && most_workers_ == 0) {
    look_at_reader(*reader_);
  }
}

void LoopSampler::look_at_workers() {
  const bool all_rest = std::ranges::all_of(workers_, &ThreadInfo::is_polling);
  ++worker_looks_;
  all_resting_ += all_rest ? 1 : 0;
  // A batch may be made between two looks, so it shows in the CPU time.
  if (all_rest && times_woken_ < kFewestBatchesSeen) {
    double seconds = 0;
    for (const ThreadInfo& worker : workers_) seconds += worker.schedule().running_seconds;
    const double before = std::exchange(worker_seconds_, seconds);
    times_woken_ += were_resting_ && seconds - before >= kLeastBatchSeconds ? 1 : 0;
  }
  times_woken_ += std::exchange(were_resting_, all_rest) && !all_rest ? 1 : 0;
  if (!all_rest)
    workers_at_work_ +=
        ratio(std::ranges::count_if(workers_, &ThreadInfo::is_at_work), workers_.size());
}

void LoopSampler::look_at_reader(const ThreadInfo& reader) {
  const double bytes = reader.read_bytes();
  ++reader_looks_, ++ticks_since_read_;
  reader_at_work_ += reader.is_at_work() ? 1 : 0;
  if (bytes - std::exchange(read_bytes_, bytes) < kLeastReadBytes) return;
  const int gap = std::exchange(ticks_since_read_, 0);
  if (gap <= kTicksPerImage) reading_ += gap;
  times_woken_ += gap > kTicksPerImage ? 1 : 0;
}

std::optional<OutsideLoop> LoopSampler::summary() const {
  const bool goes_on = times_woken_ >= kFewestBatchesSeen;
  if (worker_looks_ >= kFewestLooks) {
    const OutsideLoop loop{.workers = static_cast<int>(most_workers_),
                           .resting_share = all_resting_ / worker_looks_,
                           .working_share = workers_at_work_ / worker_looks_};
    return goes_on || loop.resting_share < threshold::kWorkersResting ? std::optional(loop)
                                                                      : std::nullopt;
  }
  if (most_workers_ > 0 || reader_looks_ < kFewestLooks) return std::nullopt;
  // It may spin through its step, or sleep for a pipe, so each sign counts only one way.
  const double at_work = reader_at_work_ / reader_looks_;
  const double at_least = std::min(reading_ / reader_looks_, at_work);
  if (at_least >= threshold::kReadingInTheLoop) return OutsideLoop{.waiting_share = at_least};
  if (goes_on && 1 - at_work >= threshold::kFed) return OutsideLoop{.waiting_share = at_work};
  return std::nullopt;
}

}  // namespace feedbench

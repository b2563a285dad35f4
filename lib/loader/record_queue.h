#pragma once

#include <functional>

#include "feedbench/loader/plan.h"
#include "loader/clip_mixer.h"
#include "loader/queue.h"
#include "loader/shuffle_buffer.h"

namespace feedbench {

/// Puts records in their final order: trims them to the plan's share, passes them through the
/// shuffle buffer, and drops what a resumed epoch has seen. Not thread-safe.
class RecordQueue {
 public:
  /// Removes from `plan` the leading units that need not be read at all, and leaves its
  /// `first_record` and `records` at what is wanted of the others. A `mixer` takes the place of the
  /// shuffle buffer.
  RecordQueue(Plan& plan, std::span<const Unit> units, std::size_t shuffle_buffer,
              std::optional<ClipMixer> mixer);

  void push(Entry entry) {
    const std::uint64_t counts = entry.is_notice ? 0 : 1;
    if (to_drop_ > 0) {
      to_drop_ -= counts;
      return;
    }
    if (to_take_ == 0) return;
    entry.is_repeat = to_take_ <= padding_;
    to_take_ -= counts;
    const auto pass_on = std::bind_front(&RecordQueue::release, this);
    if (mixer_) return mixer_->push(std::move(entry), pass_on);
    if (!buffer_) return release(std::move(entry));
    if (!later_rounds_.empty() && entry.unit == later_rounds_.back()) {
      buffer_->begin_round(mix_seed(seed_, entry.unit), pass_on);
      later_rounds_.pop_back();
    }
    buffer_->push(std::move(entry), pass_on);
  }

  /// No more will be pushed.
  void close() {
    to_take_ = 0;
    if (mixer_) mixer_->close(std::bind_front(&RecordQueue::release, this));
    if (buffer_) buffer_->close(std::bind_front(&RecordQueue::release, this));
  }

  bool has_its_share() const { return to_take_ == 0 || position_ >= stop_at_; }
  std::size_t size() const { return ready_.size(); }

  Entry pop() { return ready_.pop(); }

 private:
  /// Returns the position at which the round of `resume_at` starts.
  std::uint64_t plan_rounds(const Plan& plan, std::span<const Unit> units);

  void release(Entry entry) {
    entry.position = position_;
    if (!entry.is_notice) ++position_;
    if (entry.position >= resume_at_ && entry.position < stop_at_) ready_.push(std::move(entry));
  }

  std::uint64_t to_drop_;
  std::uint64_t to_take_;
  std::uint64_t padding_;
  std::uint64_t resume_at_;
  std::uint64_t stop_at_;
  std::uint64_t seed_;
  std::uint64_t position_ = 0;
  std::optional<ClipMixer> mixer_;
  std::optional<ShuffleBuffer> buffer_;
  std::vector<std::uint32_t> later_rounds_;  // The unit that each starts with, the next one last.
  Queue<Entry> ready_;
};

}  // namespace feedbench

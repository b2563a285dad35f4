#pragma once

#include <functional>

#include "feedbench/core/random.h"
#include "feedbench/loader/plan.h"
#include "loader/clip_mixer.h"
#include "loader/queue.h"

namespace feedbench {

/// Puts records in their final order: trims them to the plan's share, passes them through the
/// shuffle buffer, and drops what a resumed epoch has seen. Not thread-safe.
class RecordQueue {
 public:
  /// Removes from `plan` the leading units that need not be read at all. A `mixer` takes the place
  /// of the shuffle buffer.
  RecordQueue(Plan& plan, std::span<const Unit> units, std::size_t shuffle_buffer,
              std::optional<ClipMixer> mixer)
      : to_drop_(plan.first_record),
        to_take_(plan.records),
        padding_(plan.padding),
        resume_at_(plan.resume_at),
        stop_at_(plan.stop_at),
        shuffle_buffer_(shuffle_buffer),
        mixer_(std::move(mixer)),
        random_(mix_seed(plan.seed, plan.units.empty() ? 0 : plan.units[0])) {
    if (shuffle_buffer == 0 && !mixer_) {
      position_ = std::min(resume_at_, to_take_);
      to_drop_ += position_;
      to_take_ -= position_;
    }
    auto unit = plan.units.begin();
    for (; unit != plan.units.end() && units[*unit].records > 0 && units[*unit].records <= to_drop_;
         ++unit) {
      to_drop_ -= units[*unit].records;
    }
    plan.units.erase(plan.units.begin(), unit);
  }

  void push(Entry entry) {
    const std::uint64_t counts = entry.is_notice ? 0 : 1;
    if (to_drop_ > 0) {
      to_drop_ -= counts;
    } else if (to_take_ > 0) {
      entry.is_repeat = to_take_ <= padding_;
      to_take_ -= counts;
      if (mixer_)
        return mixer_->push(std::move(entry), std::bind_front(&RecordQueue::release, this));
      if (shuffle_buffer_ == 0) return release(std::move(entry));
      held_.push_back(std::move(entry));
      if (held_.size() > shuffle_buffer_) release_one();
    }
  }

  /// No more will be pushed.
  void close() {
    to_take_ = 0;
    if (mixer_) mixer_->close(std::bind_front(&RecordQueue::release, this));
    while (!held_.empty()) release_one();
  }

  bool has_its_share() const { return to_take_ == 0 || position_ >= stop_at_; }
  std::size_t size() const { return ready_.size(); }

  Entry pop() { return ready_.pop(); }

 private:
  void release_one() {
    if (held_.size() > 1) std::swap(held_[random_.below(held_.size())], held_.back());
    release(std::move(held_.back()));
    held_.pop_back();
  }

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
  std::uint64_t position_ = 0;
  std::size_t shuffle_buffer_;
  std::optional<ClipMixer> mixer_;
  Random random_;
  Entries held_;
  Queue<Entry> ready_;
};

}  // namespace feedbench

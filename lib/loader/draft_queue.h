#pragma once

#include <algorithm>

#include "feedbench/loader/batch.h"
#include "loader/queue.h"

namespace feedbench {

/// A batch while its slots are being decoded. A slot that fails leaves a hole, which the consumer
/// closes with the samples that follow.
struct Draft {
  struct Outcome {
    std::string problem;  ///< If not empty, the slot is a hole.
    bool notice = false;
    int read_error = 0;
    bool is_loss = false;
  };

  explicit Draft(std::size_t slots) { resize(slots); }

  void resize(std::size_t slots) {
    outcomes.resize(slots);
    batch.samples.resize(slots);
    batch.labels.resize(slots);
  }

  // What changes under the lock comes first, in one cache line.
  std::size_t claimed = 0;
  std::size_t done = 0;
  Instant ready_at;
  std::vector<Outcome> outcomes;
  Batch batch;
};

/// Hands out slots in order, in a bounded number of drafts. Not thread-safe, except that a claimed
/// slot is its claimant's alone.
class DraftQueue {
 public:
  struct Claim {
    Draft* draft;
    std::size_t first;
    std::size_t count;
  };

  DraftQueue(std::size_t batch_size, std::size_t image_bytes, std::size_t max_drafts,
             BufferPool& tensors)
      : batch_size_(batch_size),
        image_bytes_(image_bytes),
        max_drafts_(max_drafts),
        tensors_(tensors) {}

  bool has_slot() const { return is_filling() || drafts_.size() < max_drafts_; }
  std::size_t free_slots() const {
    return (is_filling() ? drafts_.back()->outcomes.size() - drafts_.back()->claimed : 0) +
           (max_drafts_ - std::min(drafts_.size(), max_drafts_)) * batch_size_;
  }

  Claim claim(std::size_t most) {
    if (!is_filling()) open_draft();
    Draft& draft = *drafts_.back();
    const Claim claim{&draft, draft.claimed, std::min(most, draft.outcomes.size() - draft.claimed)};
    draft.claimed += claim.count;
    live_samples_ += claim.count;
    return claim;
  }

  void finish(const Claim& claim, std::size_t holes, Instant now) {
    claim.draft->done += claim.count;
    claim.draft->ready_at = std::max(claim.draft->ready_at, now);
    live_samples_ -= holes;
  }

  /// `no_more` says that no slot will be claimed again.
  bool front_is_complete(bool no_more) const {
    if (drafts_.empty()) return false;
    const Draft& draft = *drafts_.front();
    return draft.done == (no_more ? draft.claimed : draft.outcomes.size());
  }

  bool empty() const { return drafts_.empty(); }

  /// `blank` takes its place later. It is given, so that it need not be made under a lock.
  std::unique_ptr<Draft> pop(std::unique_ptr<Draft> blank) {
    blanks_.push_back(std::move(blank));
    std::unique_ptr<Draft> draft = drafts_.pop();
    draft->batch.ready_at = draft->ready_at;
    return draft;
  }

 private:
  bool is_filling() const {
    return !drafts_.empty() && drafts_.back()->claimed < drafts_.back()->outcomes.size();
  }

  void open_draft() {
    // After holes, one shorter draft brings later ones back in line with the batches, and ends the
    // copying.
    const std::size_t slots = batch_size_ - live_samples_ % batch_size_;
    if (blanks_.empty()) blanks_.push_back(std::make_unique<Draft>(slots));
    std::unique_ptr<Draft> draft = std::move(blanks_.back());
    blanks_.pop_back();
    draft->resize(slots);
    draft->batch.image_bytes = image_bytes_;
    if (image_bytes_ > 0) {
      draft->batch.tensor = tensors_.acquire();
      draft->batch.tensor->resize(batch_size_ * image_bytes_);
    }
    drafts_.push(std::move(draft));
  }

  std::size_t batch_size_;
  std::size_t image_bytes_;
  std::size_t max_drafts_;
  BufferPool& tensors_;
  Queue<std::unique_ptr<Draft>> drafts_;
  std::vector<std::unique_ptr<Draft>> blanks_;
  std::uint64_t live_samples_ = 0;
};

}  // namespace feedbench

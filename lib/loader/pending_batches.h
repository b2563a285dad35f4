#pragma once

#include <algorithm>

#include "feedbench/core/arithmetic.h"
#include "feedbench/loader/batch.h"
#include "loader/queue.h"

namespace feedbench {

/// A batch while its slots are being decoded. A slot that fails leaves a hole, which the consumer
/// closes with the samples that follow.
struct PendingBatch {
  explicit PendingBatch(std::size_t slots) { resize(slots); }

  void resize(std::size_t slots) {
    holes.resize(slots);
    batch.samples.resize(slots);
    batch.labels.resize(slots);
  }

  // What changes under the lock comes first, in one cache line.
  std::size_t claimed = 0;
  std::size_t done = 0;
  Instant ready_at;
  std::vector<std::optional<Problem>> holes;  ///< Of each slot, and without paths.
  Batch batch;
};

/// What each sample takes of a batch's tensor.
struct SlotSize {
  std::size_t masks_offset(std::size_t batch_size) const {
    return round_up_to_pages(batch_size * image_bytes);
  }
  std::size_t tensor_bytes(std::size_t batch_size) const {
    return mask_ids == 0 ? batch_size * image_bytes
                         : masks_offset(batch_size) + batch_size * mask_ids * sizeof(std::int64_t);
  }

  std::size_t image_bytes = 0;
  std::size_t mask_ids = 0;
};

/// Hands out slots in order, in a bounded number of pending batches. Not thread-safe, except that a
/// claimed slot is its claimant's alone.
class PendingBatches {
 public:
  struct Claim {
    PendingBatch* pending;
    std::size_t first;
    std::size_t count;
  };

  PendingBatches(std::size_t batch_size, SlotSize slot, std::size_t max_batches,
                 BufferPool& tensors)
      : batch_size_(batch_size), slot_(slot), max_batches_(max_batches), tensors_(tensors) {}

  bool has_slot() const { return is_filling() || pending_.size() < max_batches_; }
  std::size_t free_slots() const {
    return (is_filling() ? pending_.back()->holes.size() - pending_.back()->claimed : 0) +
           (max_batches_ - std::min(pending_.size(), max_batches_)) * batch_size_;
  }

  Claim claim(std::size_t most) {
    if (!is_filling()) open_batch();
    PendingBatch& pending = *pending_.back();
    const Claim claim{&pending, pending.claimed,
                      std::min(most, pending.holes.size() - pending.claimed)};
    pending.claimed += claim.count;
    live_samples_ += claim.count;
    return claim;
  }

  void finish(const Claim& claim, std::size_t failed, Instant now) {
    claim.pending->done += claim.count;
    claim.pending->ready_at = std::max(claim.pending->ready_at, now);
    live_samples_ -= failed;
  }

  /// `no_more` says that no slot will be claimed again.
  bool front_is_complete(bool no_more) const {
    if (pending_.empty()) return false;
    const PendingBatch& pending = *pending_.front();
    return pending.done == (no_more ? pending.claimed : pending.holes.size());
  }

  bool empty() const { return pending_.empty(); }

  /// `blank` takes its place later. It is given, so that it need not be made under a lock.
  std::unique_ptr<PendingBatch> pop(std::unique_ptr<PendingBatch> blank) {
    blanks_.push_back(std::move(blank));
    std::unique_ptr<PendingBatch> pending = pending_.pop();
    pending->batch.ready_at = pending->ready_at;
    return pending;
  }

 private:
  bool is_filling() const {
    return !pending_.empty() && pending_.back()->claimed < pending_.back()->holes.size();
  }

  void open_batch() {
    // After holes, one shorter pending batch brings later ones back in line with the batches, and
    // ends the copying.
    const std::size_t slots = batch_size_ - live_samples_ % batch_size_;
    if (blanks_.empty()) blanks_.push_back(std::make_unique<PendingBatch>(slots));
    std::unique_ptr<PendingBatch> pending = std::move(blanks_.back());
    blanks_.pop_back();
    pending->resize(slots);
    pending->batch.image_bytes = slot_.image_bytes;
    pending->batch.mask_ids = slot_.mask_ids;
    if (slot_.mask_ids > 0) pending->batch.masks_offset = slot_.masks_offset(batch_size_);
    if (slot_.image_bytes > 0) {
      pending->batch.tensor = tensors_.acquire();
      pending->batch.tensor->resize(slot_.tensor_bytes(batch_size_));
    }
    pending_.push(std::move(pending));
  }

  std::size_t batch_size_;
  SlotSize slot_;
  std::size_t max_batches_;
  BufferPool& tensors_;
  Queue<std::unique_ptr<PendingBatch>> pending_;
  std::vector<std::unique_ptr<PendingBatch>> blanks_;
  std::uint64_t live_samples_ = 0;
};

}  // namespace feedbench

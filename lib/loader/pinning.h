#pragma once

#include <deque>
#include <functional>
#include <utility>

#include "feedbench/loader/batch.h"
#include "loader/cuda.h"

namespace feedbench {

/// Page-locks each block of a pool when it is first handed out, and keeps a dropped batch from the
/// pool until the GPUs have done all that was queued before. The consumer's thread makes the calls
/// to the driver, between its steps: from another, they would spoil the capture of a CUDA graph.
class Pinning : public std::enable_shared_from_this<Pinning> {
 public:
  /// With more dropped batches than these still in the GPUs' queues, `reclaim` waits.
  static constexpr std::size_t kMostQueued = 3;

  /// Comes after the last batch is dropped, and waits for the GPUs.
  ~Pinning();

  /// For the BufferPool of the batches.
  std::function<void(void*)> unpinner() const;

  void hand_out(Batch& batch);
  /// Comes before each batch, and starts CUDA before the first. Throws Error if a GPU has failed.
  void reclaim();

  /// Why batches are not pinned; only once.
  std::optional<std::string> take_note() { return std::exchange(note_, std::nullopt); }

 private:
  using Buffers = std::vector<std::shared_ptr<Buffer>>;
  struct Queued {
    Buffers buffers;
    std::unique_ptr<Cuda::Fence> fence;
  };

  void start();
  void give_up(const std::string& why);

  std::shared_ptr<Cuda> cuda_ = std::make_shared<Cuda>();
  std::optional<bool> has_gpu_;  // Unset until CUDA is started.
  bool has_given_up_ = false;
  std::optional<std::string> note_;
  std::deque<Queued> queued_;

  Mutex mutex_;
  Buffers dropped_ FEEDBENCH_GUARDED_BY(mutex_);
};

}  // namespace feedbench

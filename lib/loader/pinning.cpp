#include "loader/pinning.h"

#include "feedbench/core/error.h"

namespace feedbench {

Pinning::~Pinning() {
  try {
    if (has_gpu_.value_or(false)) cuda_->synchronize();
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): a GPU that has failed reads no more.
  }
}

void Pinning::give_up(const std::string& why) {
  has_given_up_ = true;
  note_ = "pin_memory is set, but " + why + ", so batches are not pinned";
}

std::function<void(void*)> Pinning::unpinner() const {
  return std::bind_front(&Cuda::unpin, cuda_);
}

void Pinning::hand_out(Batch& batch) {
  if (!has_gpu_.value_or(false) || !batch.tensor) return;
  try {
    if (!has_given_up_) cuda_->pin(batch.tensor->data(), batch.tensor->capacity());
  } catch (const Error& error) {
    give_up(error.what());
  }
  batch.is_pinned = !has_given_up_;
  // Also after giving up, since the pool may have blocks that were pinned before.
  batch.tensor = {batch.tensor.get(),
                  [self = shared_from_this(), held = batch.tensor](Buffer* /*same*/) mutable {
                    const MutexLock lock(self->mutex_);
                    self->dropped_.push_back(std::move(held));
                  }};
}

void Pinning::start() {
  try {
    cuda_->start();
    has_gpu_ = true;
  } catch (const Error& error) {
    has_gpu_ = false;
    give_up(error.what());
  }
}

void Pinning::reclaim() {
  if (!has_gpu_) start();
  {
    const MutexLock lock(mutex_);
    if (!dropped_.empty()) {
      auto fence = std::make_unique<Cuda::Fence>(*cuda_);
      queued_.push_back({std::exchange(dropped_, {}), std::move(fence)});
    }
  }
  std::size_t count = 0;
  for (const Queued& queued : queued_) count += queued.buffers.size();
  for (; !queued_.empty(); queued_.pop_front()) {
    const Queued& oldest = queued_.front();
    if (!oldest.fence->has_passed()) {
      if (count <= kMostQueued) return;
      oldest.fence->wait();
    }
    count -= oldest.buffers.size();
  }
}

}  // namespace feedbench

#include "loader/pinning.h"

#include "feedbench/core/error.h"

namespace feedbench {

Pinning::Pinning() {
  try {
    cuda_ = std::make_shared<Cuda>();
  } catch (const Error& error) {
    give_up(error.what());
  }
}

Pinning::~Pinning() {
  try {
    if (cuda_) cuda_->synchronize();
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): a GPU that has failed reads no more.
  }
}

void Pinning::give_up(const std::string& why) {
  has_given_up_ = true;
  note_ = "pin_memory is set, but " + why + ", so batches are not pinned";
}

std::function<void(void*)> Pinning::unpinner() const {
  if (!cuda_) return nullptr;
  return std::bind_front(&Cuda::unpin, cuda_);
}

void Pinning::hand_out(Batch& batch) {
  if (!cuda_ || !batch.tensor) return;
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

void Pinning::reclaim() {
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

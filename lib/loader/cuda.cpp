#include "loader/cuda.h"

#include <fmt/format.h>

#include <algorithm>

#include "feedbench/core/error.h"

namespace feedbench {
namespace {

// From cuda.h.
constexpr int kCudaNotReady = 600;
constexpr unsigned kPinnedForAllContexts = 1;
constexpr unsigned kEventSleeps = 1;
constexpr unsigned kEventWithoutTiming = 2;

}  // namespace

void Cuda::check(const char* function, int status) const {
  if (status == 0) return;
  const char* reason = nullptr;
  driver_.call("cuGetErrorString", status, &reason);
  throw Error(fmt::format("CUDA's {} says: {}", function, reason != nullptr ? reason : "failed"));
}

template <class... Arguments>
void Cuda::require(const char* function, Arguments... arguments) const {
  check(function, driver_.call(function, arguments...));
}

template <class... Arguments>
int Cuda::call_in(void* context, const char* function, Arguments... arguments) const {
  if (const int status = driver_.call("cuCtxPushCurrent_v2", context); status != 0) return status;
  const int status = driver_.call(function, arguments...);
  driver_.call("cuCtxPopCurrent_v2", &context);
  return status;
}

void Cuda::start() {
  if (!driver_) throw Error("no GPU was found (" + driver_.failure() + ")");
  require("cuInit", 0U);
  require("cuDeviceGetCount", &devices_);
  if (devices_ == 0) throw Error("no GPU was found");
}

Cuda::~Cuda() {
  for (const auto& [device, context] : primary_contexts_)
    driver_.call("cuDevicePrimaryCtxRelease_v2", device);
}

void* Cuda::primary_context(int device) {
  if (!primary_contexts_.contains(device)) {
    void* context = nullptr;
    require("cuDevicePrimaryCtxRetain", &context, device);
    primary_contexts_[device] = context;
  }
  return primary_contexts_[device];
}

// The calling thread's comes first. A GPU that nobody uses gets none: that would take its memory.
std::vector<void*> Cuda::contexts_in_use() {
  void* current = nullptr;
  require("cuCtxGetCurrent", &current);
  std::vector<void*> contexts(current != nullptr ? 1 : 0, current);
  for (int ordinal = 0; ordinal < devices_; ++ordinal) {
    int device = 0;
    unsigned flags = 0;
    int is_active = 0;
    require("cuDeviceGet", &device, ordinal);
    require("cuDevicePrimaryCtxGetState", device, &flags, &is_active);
    if (is_active != 0 && primary_context(device) != current)
      contexts.push_back(primary_context(device));
  }
  return contexts;
}

void Cuda::pin(void* block, std::size_t size) {
  const MutexLock lock(mutex_);
  if (context_of_block_.contains(block)) return;
  std::vector<void*> contexts = contexts_in_use();
  if (contexts.empty()) {
    int device = 0;
    require("cuDeviceGet", &device, 0);
    contexts.push_back(primary_context(device));
  }
  check("cuMemHostRegister",
        call_in(contexts[0], "cuMemHostRegister_v2", block, size, kPinnedForAllContexts));
  context_of_block_[block] = contexts[0];
}

void Cuda::unpin(void* block) {
  const MutexLock lock(mutex_);
  if (const auto pinned = context_of_block_.extract(block))
    call_in(pinned.mapped(), "cuMemHostUnregister", block);
}

void Cuda::synchronize() {
  for (void* context : contexts_in_use())
    check("cuCtxSynchronize", call_in(context, "cuCtxSynchronize"));
  ++synchronizations_;
}

Cuda::Fence::Fence(Cuda& cuda) : cuda_(cuda), synchronizations_(cuda.synchronizations_) {
  if (!cuda.can_mark_contexts_) return;
  for (void* context : cuda.contexts_in_use()) {
    void* event = nullptr;
    cuda.check("cuEventCreate",
               cuda.call_in(context, "cuEventCreate", &event, kEventSleeps | kEventWithoutTiming));
    events_.push_back(event);
    cuda.require("cuCtxRecordEvent", context, event);
  }
}

Cuda::Fence::~Fence() {
  for (void* event : events_) cuda_.driver_.call("cuEventDestroy_v2", event);
}

bool Cuda::Fence::has_passed() const {
  if (!cuda_.can_mark_contexts_) return cuda_.synchronizations_ > synchronizations_;
  return std::all_of(events_.begin(), events_.end(), [&](void* event) {
    const int status = cuda_.driver_.call("cuEventQuery", event);
    if (status != kCudaNotReady) cuda_.check("cuEventQuery", status);
    return status == 0;
  });
}

void Cuda::Fence::wait() const {
  if (!cuda_.can_mark_contexts_) return cuda_.synchronize();
  for (void* event : events_) cuda_.require("cuEventSynchronize", event);
}

}  // namespace feedbench

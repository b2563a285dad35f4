#pragma once

#include <map>
#include <vector>

#include "feedbench/core/mutex.h"
#include "feedbench/core/shared_library.h"

namespace feedbench {

/// What pinning needs of NVIDIA's driver. Only `unpin` may be called from several threads at once.
class Cuda {
 public:
  /// Marks all that every GPU has been given so far, on any stream.
  class Fence {
   public:
    /// Throws Error, as do the others.
    explicit Fence(Cuda& cuda);
    Fence(const Fence&) = delete;
    Fence& operator=(const Fence&) = delete;
    ~Fence();

    bool has_passed() const;
    void wait() const;

   private:
    Cuda& cuda_;
    std::vector<void*> events_;
    std::uint64_t synchronizations_;  // Before it.
  };

  Cuda() = default;
  Cuda(const Cuda&) = delete;
  Cuda& operator=(const Cuda&) = delete;
  ~Cuda();

  /// Comes before any other call but `unpin`. A process that is forked after it cannot use CUDA.
  /// Throws Error if there is no driver or no GPU.
  void start();

  /// Does nothing for a block that is pinned. Throws Error.
  void pin(void* block, std::size_t size);
  /// Does nothing for a block that is not.
  void unpin(void* block);

  /// Waits until every GPU has done what it has been given. Throws Error.
  void synchronize();

 private:
  template <class... Arguments>
  void require(const char* function, Arguments... arguments) const;
  void check(const char* function, int status) const;
  template <class... Arguments>
  int call_in(void* context, const char* function, Arguments... arguments) const;
  void* primary_context(int device);
  std::vector<void*> contexts_in_use();

  const SharedLibrary driver_{"libcuda.so.1"};
  // Since CUDA 12.5. Without it, only waiting tells that a context's streams are done.
  const bool can_mark_contexts_ = driver_.find<void*>("cuCtxRecordEvent") != nullptr;
  int devices_ = 0;
  std::map<int, void*> primary_contexts_;
  std::uint64_t synchronizations_ = 0;

  Mutex mutex_;
  std::map<void*, void*> context_of_block_ FEEDBENCH_GUARDED_BY(mutex_);
};

}  // namespace feedbench

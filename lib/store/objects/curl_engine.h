#pragma once

#include <deque>

#include "store/objects/object_store.h"

namespace feedbench::objects {

/// Keeps many reads in flight on its store's connections. Its destructor drops those that are.
class CurlEngine final : public Engine {
 public:
  CurlEngine(const ObjectStore& store, const EngineChoice& choice);
  ~CurlEngine() override;

  void submit(Read& read) override { queued_.push_back(&read); }
  void wait(std::vector<Read*>& finished, Duration timeout) override;
  int found_depth() const override { return finder_ ? depth() : 0; }
  Duration helper_thread_time() const override { return store_.transport_.thread_time(); }

 private:
  int depth() const { return finder_ ? std::min(finder_->depth(), most_) : most_; }
  void start_queued();

  const ObjectStore& store_;
  int most_;
  std::optional<DepthFinder> finder_;
  std::deque<Read*> queued_;
  std::unordered_map<const ObjectRead*, std::unique_ptr<ObjectRead>> in_flight_;
  std::atomic<bool> is_cancelled_ = false;

  Mutex mutex_;
  Condition changed_;
  std::vector<const ObjectRead*> done_ FEEDBENCH_GUARDED_BY(mutex_);
};

}  // namespace feedbench::objects

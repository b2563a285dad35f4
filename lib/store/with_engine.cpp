#include "feedbench/core/mutex.h"
#include "feedbench/store/store.h"

namespace feedbench {
namespace {

class StoreWithEngine final : public Store {
 public:
  StoreWithEngine(std::shared_ptr<const Store> store, EngineFactory factory)
      : store_(std::move(store)), factory_(std::move(factory)) {}

  // One at a time: neither the factory nor an engine has to be thread-safe.
  void read(Read& read) const override {
    const MutexLock lock(mutex_);
    try {
      if (!engine_) engine_ = factory_(1);
      engine_->submit(read);
      std::vector<Read*> finished;
      while (finished.empty()) engine_->wait(finished, std::chrono::milliseconds(100));
    } catch (const std::exception&) {
      engine_.reset();
      read.error = EIO;
    }
  }

  // The name is only a label.
  EngineChoice choose_engine(const std::string& name, int depth) const override {
    return {name, std::max(depth, 1), ""};
  }

  std::unique_ptr<Engine> make_engine(const EngineChoice& choice) const override {
    const MutexLock lock(mutex_);
    return factory_(choice.depth);
  }

  EntryStatus status(const std::string& path) const override { return store_->status(path); }
  FolderId list(const std::string& folder, const EachEntry& each) const override {
    return store_->list(folder, each);
  }
  void evict(const std::vector<std::string>& paths) const override { store_->evict(paths); }
  MountInfo mount_of(const std::string& path) const override { return store_->mount_of(path); }
  int suited_depth(const std::string& path) const override { return store_->suited_depth(path); }
  std::optional<std::string> local_path(const std::string& path) const override {
    return store_->local_path(path);
  }
  std::string path_for(const std::string& address) const override {
    return store_->path_for(address);
  }
  void list_ahead(const std::vector<std::string>& folders) const override {
    store_->list_ahead(folders);
  }
  RequestMeter* meter() const override { return store_->meter(); }

 private:
  std::shared_ptr<const Store> store_;
  mutable Mutex mutex_;
  EngineFactory factory_ FEEDBENCH_GUARDED_BY(mutex_);
  mutable std::unique_ptr<Engine> engine_ FEEDBENCH_GUARDED_BY(mutex_);
};

}  // namespace

std::shared_ptr<const Store> with_engine(std::shared_ptr<const Store> store,
                                         EngineFactory make_engine) {
  if (!make_engine) return store;
  return std::make_shared<StoreWithEngine>(std::move(store), std::move(make_engine));
}

}  // namespace feedbench

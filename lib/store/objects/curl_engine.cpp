#include "store/objects/curl_engine.h"

namespace feedbench::objects {

CurlEngine::CurlEngine(const ObjectStore& store, const EngineChoice& choice)
    : store_(store), most_(choice.depth) {
  const MutexLock lock(store_.mutex_);
  if (choice.finds_depth) finder_ = store_.last_depth_;
}

CurlEngine::~CurlEngine() {
  if (finder_) {
    const MutexLock lock(store_.mutex_);
    store_.last_depth_ = *finder_;
  }
  is_cancelled_ = true;
  store_.transport_.drop_cancelled();
  const MutexLock lock(mutex_);
  while (done_.size() < in_flight_.size()) changed_.wait(mutex_);
}

void CurlEngine::start_queued() {
  for (; !queued_.empty() && std::ssize(in_flight_) < depth(); queued_.pop_front()) {
    auto made = store_.prepare_read(*queued_.front(), [this](const ObjectRead& read) {
      const MutexLock lock(mutex_);
      done_.push_back(&read);
      changed_.notify_one();
    });
    ObjectRead& read = *made;
    in_flight_.emplace(&read, std::move(made));
    read.start(store_.transport_, &is_cancelled_);
  }
}

void CurlEngine::wait(std::vector<Read*>& finished, Duration timeout) {
  start_queued();
  std::vector<const ObjectRead*> done;
  {
    const Instant deadline = Clock::now() + timeout;
    const MutexLock lock(mutex_);
    while (done_.empty() && changed_.wait_until(mutex_, deadline)) {
    }
    done.swap(done_);
  }
  for (const ObjectRead* one : done) {
    const Read& read = *finished.emplace_back(&one->read());
    if (finder_ && read.error == 0 && read.sent.requests > 0) {
      finder_->on_read(to_seconds(read.finished - read.started),
                       static_cast<double>(read.buffer->size()), !queued_.empty(), most_);
    }
    in_flight_.erase(one);
  }
  start_queued();
}

}  // namespace feedbench::objects

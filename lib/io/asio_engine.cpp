#include <utility>  // Boost 1.74 uses std::exchange without including this.

#include <pthread.h>

#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/post.hpp>

#include "feedbench/core/error.h"
#include "feedbench/core/mutex.h"
#include "feedbench/io/engine.h"

namespace feedbench {
namespace {

// Blocking reads on a pool that grows, as reads pile up, to one thread per read in flight.
class AsioEngine final : public Engine {
 public:
  AsioEngine(int depth, std::function<void(Read&)> read)
      : depth_(static_cast<std::size_t>(depth)), read_(std::move(read)) {}

  ~AsioEngine() override {
    context_.stop();
    for (const pthread_t thread : threads_) pthread_join(thread, nullptr);
  }

  void submit(Read& read) override {
    if (threads_.size() < std::min(++outstanding_, depth_)) add_thread();
    boost::asio::post(context_, [this, &read] {
      read_(read);
      {
        const MutexLock lock(mutex_);
        finished_.push_back(&read);
      }
      changed_.notify_one();
    });
  }

  void wait(std::vector<Read*>& finished, Duration timeout) override {
    const Instant deadline = Clock::now() + timeout;
    const MutexLock lock(mutex_);
    while (finished_.empty() && changed_.wait_until(mutex_, deadline)) {
    }
    finished.insert(finished.end(), finished_.begin(), finished_.end());
    outstanding_ -= finished_.size();
    finished_.clear();
  }

 private:
  // With a small stack: a hundred of the default size would break a limit on the address space.
  void add_thread() {
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 512 << 10);
    const auto serve = [](void* context) -> void* {
      static_cast<boost::asio::io_context*>(context)->run();
      return nullptr;
    };
    pthread_t thread{};
    const int error = pthread_create(&thread, &attributes, serve, &context_);
    pthread_attr_destroy(&attributes);
    if (error != 0)
      throw Error("cannot start a thread for the asio engine (lower the depth): " +
                  errno_text(error));
    threads_.push_back(thread);
  }

  std::size_t depth_;
  std::size_t outstanding_ = 0;
  std::function<void(Read&)> read_;
  Mutex mutex_;
  Condition changed_;
  std::vector<Read*> finished_ FEEDBENCH_GUARDED_BY(mutex_);
  boost::asio::io_context context_;
  boost::asio::executor_work_guard<boost::asio::io_context::executor_type> keep_running_{
      context_.get_executor()};
  std::vector<pthread_t> threads_;
};

}  // namespace

std::unique_ptr<Engine> make_thread_pool_engine(int depth, std::function<void(Read&)> read) {
  return std::make_unique<AsioEngine>(depth, std::move(read));
}

}  // namespace feedbench

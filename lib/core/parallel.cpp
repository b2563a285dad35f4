#include "feedbench/core/parallel.h"

#include <sched.h>

#include <algorithm>
#include <atomic>
#include <cmath>
#include <future>
#include <mutex>
#include <thread>
#include <vector>

#include "feedbench/core/cgroup.h"
#include "feedbench/core/file.h"

namespace feedbench {

double usable_cpus(const char* root) {
  cpu_set_t mask;
  const double allowed = sched_getaffinity(0, sizeof mask, &mask) == 0
                             ? CPU_COUNT(&mask)
                             : static_cast<double>(std::thread::hardware_concurrency());
  return std::min(allowed, Cgroup(root).cpu_quota().value_or(allowed));
}

int default_threads() { return std::max(1, static_cast<int>(std::ceil(cpus_for_this_rank()))); }

int waiting_threads() { return std::clamp(spare_descriptors() / 2, 1, 32); }

void parallel_for(std::size_t count, int threads, const std::function<void(std::size_t)>& work) {
  std::atomic<std::size_t> next = 0;
  std::once_flag failed;
  std::exception_ptr failure;
  const auto drain = [&] {
    try {
      for (std::size_t i = next++; i < count; i = next++) work(i);
    } catch (...) {
      next = count;
      std::call_once(failed, [&] { failure = std::current_exception(); });
    }
  };
  {
    std::vector<std::jthread> helpers;
    while (helpers.size() + 1 < std::min(count, static_cast<std::size_t>(threads))) {
      helpers.emplace_back(drain);
    }
    drain();
  }
  if (failure) std::rethrow_exception(failure);
}

void parallel_for(std::size_t count, int threads,
                  const std::function<void(std::size_t, const std::stop_token&)>& work,
                  const std::function<void()>& on_wait) {
  std::packaged_task<void(const std::stop_token&)> all([&](const std::stop_token& stop) {
    parallel_for(count, threads, [&](std::size_t i) {
      if (!stop.stop_requested()) work(i, stop);
    });
  });
  std::future<void> done = all.get_future();
  const std::jthread runner(std::move(all));
  while (on_wait && done.wait_for(std::chrono::milliseconds(100)) == std::future_status::timeout)
    on_wait();
  done.get();
}

}  // namespace feedbench

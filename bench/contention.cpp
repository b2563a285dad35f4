// Where a loader with many threads would fill up: its busiest thread, and its most held lock.
//
//   contention DATA THREADS EPOCHS       prints both as shares of all CPU time, in JSON
//
// It times every pthread mutex of the process, by standing in for the C library's functions.

#include <dlfcn.h>
#include <pthread.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <iostream>

#include "feedbench/loader/loader.h"
#include "feedbench/readers/dataset.h"

namespace {

using feedbench::Clock;
using feedbench::cpu_seconds_used;
using feedbench::Instant;

struct alignas(64) Lock {
  std::atomic<const void*> mutex = nullptr;
  // Guarded by that mutex.
  Instant taken;
  double cpu_before = 0;
  std::atomic<double> held_seconds = 0;
};

std::array<Lock, 1 << 14> locks;
std::atomic<double> busiest_thread = 0;

// Those that find no place share the last that they tried.
Lock& lock_of(const void* mutex) {
  const std::size_t first = reinterpret_cast<std::uintptr_t>(mutex) * 0x9E3779B97F4A7C15 >> 50;
  for (std::size_t i = first;; ++i) {
    Lock& lock = locks[i % locks.size()];
    const void* owner = lock.mutex;
    if (owner == nullptr && lock.mutex.compare_exchange_strong(owner, mutex)) return lock;
    if (owner == mutex || i == first + locks.size()) return lock;
  }
}

// With more threads than CPUs, a holder may be put aside. So a hold counts for no more than the CPU
// time that its thread has used since it asked for the lock.
class Hold {
 public:
  static void begin(Lock& lock, double cpu_before) {
    lock.cpu_before = cpu_before;
    lock.taken = Clock::now();
  }

  explicit Hold(Lock& lock)
      : lock_(lock), seconds_(feedbench::seconds_since(lock.taken)), cpu_before_(lock.cpu_before) {}

  void count() const {
    constexpr double kSurelyRan = 5e-6;
    lock_.held_seconds +=
        seconds_ < kSurelyRan ? seconds_ : std::min(seconds_, cpu_seconds_used() - cpu_before_);
  }

 private:
  Lock& lock_;
  double seconds_;
  double cpu_before_;
};

struct ThreadEnd {
  ~ThreadEnd() {
    const double used = cpu_seconds_used();
    for (double most = busiest_thread;
         used > most && !busiest_thread.compare_exchange_weak(most, used);) {
    }
  }
};

// At most 20 microseconds old: reading it is a system call, which would add to all CPU time.
double recent_cpu_seconds() {
  thread_local Instant read_at;
  thread_local double seconds = 0;
  thread_local const ThreadEnd end;
  if (Clock::now() - read_at > std::chrono::microseconds(20))
    seconds = cpu_seconds_used(), read_at = Clock::now();
  return seconds;
}

// Calls the C library's function, for which `kOurs` stands in.
template <auto kOurs, class... Arguments>
int call_real(const char* name, Arguments... arguments) {
  static const auto real = reinterpret_cast<decltype(kOurs)>(dlsym(RTLD_NEXT, name));
  return real(arguments...);
}

template <auto kOurs, class... Arguments>
int wait_with(const char* name, pthread_cond_t* condition, pthread_mutex_t* mutex,
              Arguments... more) {
  Lock& lock = lock_of(mutex);
  Hold(lock).count();
  const double cpu_before = recent_cpu_seconds();
  const int result = call_real<kOurs>(name, condition, mutex, more...);
  Hold::begin(lock, cpu_before);
  return result;
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
int pthread_mutex_lock(pthread_mutex_t* mutex) noexcept {
  Lock& lock = lock_of(mutex);
  const double cpu_before = recent_cpu_seconds();
  const int result = call_real<pthread_mutex_lock>("pthread_mutex_lock", mutex);
  Hold::begin(lock, cpu_before);
  return result;
}

int pthread_mutex_unlock(pthread_mutex_t* mutex) noexcept {
  const Hold hold(lock_of(mutex));
  const int result = call_real<pthread_mutex_unlock>("pthread_mutex_unlock", mutex);
  hold.count();
  return result;
}

int pthread_cond_wait(pthread_cond_t* condition, pthread_mutex_t* mutex) {
  return wait_with<pthread_cond_wait>("pthread_cond_wait", condition, mutex);
}

int pthread_cond_clockwait(pthread_cond_t* condition, pthread_mutex_t* mutex, clockid_t clock,
                           const timespec* deadline) {
  return wait_with<pthread_cond_clockwait>("pthread_cond_clockwait", condition, mutex, clock,
                                           deadline);
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)

int main(int argc, char** argv) try {
  using namespace feedbench;
  if (argc != 4) throw UsageError("usage: contention DATA THREADS EPOCHS");
  Loader loader(open_dataset({argv[1]}).reader, {.threads = std::stoi(argv[2])});
  loader.warm_up();
  // As one long epoch, since each epoch has threads of its own.
  Plan plan = loader.plan({});
  for (const std::vector once = plan.units; plan.units.size() < once.size() * std::stoul(argv[3]);)
    plan.units.insert(plan.units.end(), once.begin(), once.end());
  plan.records = kUnlimited;

  for (Lock& lock : locks) lock.held_seconds = 0;
  busiest_thread = 0;
  const double before = cpu_seconds_used(CLOCK_PROCESS_CPUTIME_ID);
  const double consumer_before = cpu_seconds_used();
  loader.start(plan);
  double images = 0;
  while (const auto batch = loader.next()) images += static_cast<double>(batch->size());
  const double consumer = cpu_seconds_used() - consumer_before;
  loader.start(Plan());  // The threads end.
  const double all = cpu_seconds_used(CLOCK_PROCESS_CPUTIME_ID) - before;
  double most_held = 0;
  for (const Lock& lock : locks) most_held = std::max<double>(most_held, lock.held_seconds);
  std::cout << R"({"thread_share": )" << std::max<double>(busiest_thread, consumer) / all
            << R"(, "lock_share": )" << most_held / all << R"(, "cpu_ms_per_image": )"
            << 1e3 * all / images << "}\n";
} catch (const std::exception& error) {
  std::cerr << error.what() << "\n";
  return 1;
}

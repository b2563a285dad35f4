#pragma once

#include <cstddef>
#include <functional>
#include <stop_token>

namespace feedbench {

/// CPUs that this process may keep busy: its affinity mask, lowered by any cgroup quota.
/// May be a fraction. `root` prefixes /proc and /sys, for saved trees.
double usable_cpus(const char* root = "");

/// This rank's part of `usable_cpus()`. The ranks that torchrun, MPI or srun starts on a host share
/// the CPUs that their launcher has, so one that is bound to its own keeps them all.
double cpus_for_this_rank();

/// That, rounded up.
int default_threads();

/// Calls `work(i)` for each i below `count`, in rising order, on up to `threads` threads. After an
/// exception no new call starts, and the first one is rethrown.
void parallel_for(std::size_t count, int threads, const std::function<void(std::size_t)>& work);

/// Likewise for work that may take minutes. The calling thread only calls `on_wait`, every 100 ms,
/// if that is set. An exception from it asks the work to stop, and is rethrown once it has.
void parallel_for(std::size_t count, int threads,
                  const std::function<void(std::size_t, const std::stop_token&)>& work,
                  const std::function<void()>& on_wait);

/// Threads for work that mostly waits on storage and holds one descriptor each.
int waiting_threads();

}  // namespace feedbench

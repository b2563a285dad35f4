#pragma once

#include <functional>

namespace feedbench {

/// Calls `handler` on a thread of its own at each SIGINT, SIGTERM or SIGHUP. Call it once.
void on_signal(std::function<void(int signal)> handler);

/// At such a signal, removes the scratch folders and dies of it, even while a read hangs.
void exit_cleanly_on_signal();

/// Never returns if that has begun: what other threads then see fail is not worth reporting.
void wait_if_exiting();

/// For a job that keeps to `seconds` by itself, unless storage hangs or listing takes longer. Then
/// this says so, removes the scratch folders and exits with 1.
void give_up_after(double seconds);

}  // namespace feedbench

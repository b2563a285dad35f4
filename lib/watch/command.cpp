#include "watch/command.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstring>
#include <thread>

#include "feedbench/core/text.h"
#include "feedbench/host/processes.h"

namespace feedbench {

int spawn(std::vector<std::string> command, std::vector<std::string> variables, bool is_silent) {
  const std::vector<char*> arguments = pointers_to(command);
  posix_spawnattr_t attributes;
  sigset_t none;
  sigemptyset(&none);
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setsigmask(&attributes, &none);
  // glibc would leave its own two signals ignored, and sigaddset refuses those.
  constexpr std::uint64_t kSignals32And33 = std::uint64_t{3} << 31;
  sigset_t internal = none;
  std::memcpy(&internal, &kSignals32And33, sizeof kSignals32And33);
  posix_spawnattr_setsigdefault(&attributes, &internal);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  for (int stream = STDIN_FILENO; is_silent && stream <= STDERR_FILENO; ++stream)
    posix_spawn_file_actions_addopen(&actions, stream, "/dev/null", O_RDWR, 0);
  pid_t pid = 0;
  const int error = posix_spawnp(&pid, arguments[0], &actions, &attributes, arguments.data(),
                                 variables.empty() ? environ : pointers_to(variables).data());
  posix_spawn_file_actions_destroy(&actions);
  posix_spawnattr_destroy(&attributes);
  if (error != 0)
    throw UsageError(fmt::format("{}: cannot run it: {}", command[0], errno_text(error)));
  return pid;
}

void end_process_tree(int pid) {
  constexpr double kGraceSeconds = 10;
  std::vector<int> left = process_tree(pid);
  for (const int one : left) kill(one, SIGTERM);
  for (const Instant start = Clock::now(); !left.empty() && seconds_since(start) < kGraceSeconds;) {
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
    std::erase_if(left, [](int one) { return !is_process_alive(one); });
  }
  for (const int one : left) kill(one, SIGKILL);
}

void wait_for_end(int pid) {
  siginfo_t info{};
  while (waitid(P_PID, static_cast<id_t>(pid), &info, WEXITED | WNOWAIT) < 0 && errno == EINTR) {
  }
}

void reap(int pid, Watched& watched) {
  int status = 0;
  while (waitpid(pid, &status, 0) < 0 && errno == EINTR) {
  }
  if (WIFSIGNALED(status)) watched.exit_signal = WTERMSIG(status);
  watched.exit_status = WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

}  // namespace feedbench

#include "cli/signal_relay.h"

#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstring>
#include <optional>
#include <thread>

#include "feedbench/core/file.h"
#include "feedbench/prepare/scratch.h"

namespace feedbench {
namespace {

// A program that signals a job's processes one by one has reached the witness by then.
constexpr int kWitnessWaitMs = 100;

sigset_t set_of(std::initializer_list<int> signals) {
  sigset_t set;
  sigemptyset(&set);
  for (const int signal : signals) sigaddset(&set, signal);
  return set;
}

// All but those that cannot be caught, and those that the kernel sends about this very process.
sigset_t relayed_signals() {
  sigset_t set = set_of({SIGHUP, SIGINT, SIGQUIT, SIGABRT, SIGUSR1, SIGUSR2, SIGALRM, SIGTERM,
                         SIGCONT, SIGTSTP, SIGURG, SIGXCPU, SIGWINCH, SIGPWR});
  for (int signal = SIGRTMIN; signal <= SIGRTMAX; ++signal) sigaddset(&set, signal);
  return set;
}

bool take_pending(int signal, int wait_ms) {
  const sigset_t wanted = set_of({signal});
  const timespec wait{0, wait_ms * 1'000'000L};
  return sigtimedwait(&wanted, nullptr, &wait) == signal;
}

void raise_unblocked(int signal) {
  const sigset_t one = set_of({signal});
  pthread_sigmask(SIG_UNBLOCK, &one, nullptr);
  std::raise(signal);
  pthread_sigmask(SIG_BLOCK, &one, nullptr);
}

// A signal does not say to whom else it was sent. The witness is a process beside the child, so
// what it got, the child got too.
class Witness {
 public:
  explicit Witness(const std::vector<std::string>& command) {
    std::size_t own_words_bytes = read_text("/proc/self/cmdline").value_or("").size();
    for (const std::string& word : command)
      own_words_bytes -= std::min(word.size() + 1, own_words_bytes);
    std::array<int, 2> ends{};
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()) != 0)
      throw_errno("the signal relay", "create");
    socket_ = Descriptor(ends[0]);
    const Descriptor theirs(ends[1]);
    if (fork() != 0) return;
    // So that pkill's patterns match it just if they match the child.
    prctl(PR_SET_NAME, "signal-witness");
    std::memset(program_invocation_name, ' ', own_words_bytes);
    constexpr std::string_view kTitle = "witness of";
    kTitle.copy(program_invocation_name, own_words_bytes);
    for (const int descriptor : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO, ends[0]})
      close(descriptor);
    for (Question asked; read(theirs.get(), &asked, sizeof asked) == sizeof asked;) {
      const bool answer = take_pending(asked.signal, asked.wait_ms);
      send(theirs.get(), &answer, sizeof answer, MSG_NOSIGNAL);
    }
    _exit(0);
  }

  // It forgets that signal.
  bool has_got(int signal, int wait_ms) const {
    const Question question{signal, wait_ms};
    bool answer = false;
    return send(socket_.get(), &question, sizeof question, MSG_NOSIGNAL) > 0 &&
           read(socket_.get(), &answer, sizeof answer) > 0 && answer;
  }

 private:
  struct Question {
    int signal = 0;
    int wait_ms = 0;
  };

  Descriptor socket_;
};

bool asks_for_an_end(int signal) {
  struct sigaction action {};
  sigaction(signal, nullptr, &action);
  return action.sa_handler != SIG_IGN &&
         (signal == SIGINT || signal == SIGTERM || signal == SIGHUP || signal == SIGQUIT);
}

void relay(int signal, std::optional<int> child, const Witness& witness) {
  const bool was_sent_to_all = witness.has_got(signal, kWitnessWaitMs);
  // Two that come together are one, as they would be to the child.
  if (was_sent_to_all && take_pending(signal, 0)) witness.has_got(signal, 0);
  if (child && *child != 0 && (!was_sent_to_all || getpgid(*child) != getpgrp()))
    kill(*child, signal);
  if (signal == SIGTSTP) raise_unblocked(signal);
  if (child || !asks_for_an_end(signal)) return;
  alarm(10);  // Cleaning may hang.
  const sigset_t alarms = set_of({SIGALRM});
  pthread_sigmask(SIG_UNBLOCK, &alarms, nullptr);
  Scratch::remove_all_now();
  die_of(signal);
}

}  // namespace

void hold_signals_for_relay() {
  const sigset_t signals = relayed_signals();
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
}

std::function<void(int pid)> relay_signals_to(const std::vector<std::string>& command) {
  // A signal that ended the command reaches us at the same moment, and must not cost the report.
  constexpr double kSameSignalSeconds = 0.5;
  static std::atomic<int> child = 0;
  static std::atomic<Instant> ended_at;
  std::thread([witness = Witness(command)] {
    const sigset_t signals = relayed_signals();
    for (int signal = 0; sigwait(&signals, &signal) == 0;) {
      const int pid = child;
      const bool is_the_childs = pid != 0 || seconds_since(ended_at) < kSameSignalSeconds;
      relay(signal, is_the_childs ? std::optional(pid) : std::nullopt, witness);
    }
  }).detach();
  return [](int pid) {
    if (pid == 0) ended_at = Clock::now();
    child = pid;
  };
}

void die_of(int signal) {
  prctl(PR_SET_DUMPABLE, 0);
  std::signal(signal, SIG_DFL);
  raise_unblocked(signal);
  _exit(128 + signal);  // The first process of a container does not die of its own signals.
}

}  // namespace feedbench

#include "cli/signals.h"

#include <utility>  // Boost 1.74 uses std::exchange without including this.

#include <unistd.h>

#include <boost/asio/io_context.hpp>
#include <boost/asio/signal_set.hpp>
#include <csignal>
#include <mutex>
#include <thread>

#include "cli/console.h"
#include "feedbench/prepare/scratch.h"

namespace feedbench {
namespace {

std::mutex
    exiting;  // Guards no data: a signal takes it for good, so that main cannot return first.

struct Listening {
  void listen() {
    signals.async_wait([this](const boost::system::error_code& /*error*/, int signal) {
      handler(signal);
      listen();
    });
  }

  std::function<void(int)> handler;
  boost::asio::io_context context;
  boost::asio::signal_set signals{context};
};

}  // namespace

void on_signal(std::function<void(int signal)> handler) {
  static auto* const listening = new Listening;  // Its thread runs until the process ends.
  listening->handler = std::move(handler);
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) {
    struct sigaction current {};
    sigaction(signal, nullptr, &current);
    // Under nohup, a hang-up is meant to do nothing.
    if (signal != SIGHUP || current.sa_handler != SIG_IGN) {
      listening->signals.add(signal);
      sigaction(signal, nullptr, &current);
      current.sa_flags |= SA_RESTART;
      sigaction(signal, &current, nullptr);
    }
  }
  listening->listen();
  std::thread([] { listening->context.run(); }).detach();
}

void exit_cleanly_on_signal() {
  on_signal([](int signal) {
    exiting.lock();
    console::say("interrupted");
    // A second signal, or ten seconds on a mount that hangs, ends the cleaning too.
    for (const int fatal : {SIGINT, SIGTERM, SIGHUP}) std::signal(fatal, SIG_DFL);
    std::thread([signal] {
      std::this_thread::sleep_for(std::chrono::seconds(10));
      std::raise(signal);
    }).detach();
    Scratch::remove_all_now();
    std::raise(signal);
  });
}

void give_up_after(double seconds) {
  constexpr auto kGrace = std::chrono::seconds(10);
  std::thread([=] {
    std::this_thread::sleep_for(from_seconds(seconds) + kGrace);
    exiting.lock();
    console::say(
        "giving up 10 s past --seconds: the storage does not answer, or listing the data takes "
        "longer than that");
    alarm(kGrace.count());  // Cleaning may hang too.
    Scratch::remove_all_now();
    std::_Exit(1);
  }).detach();
}

void wait_if_exiting() { const std::lock_guard lock(exiting); }

}  // namespace feedbench

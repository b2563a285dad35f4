#include "feedbench/watch/watch.h"

#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <csignal>

#include "cli/commands.h"
#include "cli/console.h"
#include "cli/outputs.h"
#include "cli/signals.h"
#include "feedbench/core/text.h"

namespace feedbench {
namespace {

std::atomic<int> child = 0;
std::atomic<bool> interrupted = false;

void show(const Watched& now) {
  const WatchedMount mount = now.mounts.empty() ? WatchedMount() : now.mounts[0];
  const std::string storage =
      !mount.operations_per_s
          ? ""
          : fmt::format(" | {} reads/s, {}/s{}", format_count(*mount.operations_per_s),
                        format_bytes(*mount.bytes_per_s),
                        mount.in_flight ? fmt::format(", queue {:.1f}", *mount.in_flight) : "");
  console::progress(fmt::format("CPUs {:.1f}/{} | {:.1f} wait for I/O{}", now.cpus_busy,
                                format_count(now.usable_cpus), now.waiting_for_io, storage));
}

}  // namespace

int watch_command(const Arguments& arguments) {
  WatchOptions options;
  Outputs outputs;
  Flags flags("watch",
              "Diagnoses a program without changing it: give it after --, or give --pid. "
              "Exits\nwith the command's own status.",
              "feedbench watch -- python train.py");
  flags.number("--pid", options.pid, 1, 1 << 30,
               "watch a running process until it ends, or Ctrl-C");
  flags.number("--seconds", options.seconds, 0.1, 1e9, "with --pid: stop after this long");
  flags.flag("--no-probe", "never read its files afterwards for the ceilings",
             [&] { options.probe = false; });
  flags.flag("--no-hook", "do not time a Python program's loaders from inside",
             [&] { options.hook = false; });
  outputs.add_flags(flags);
  const auto dashes = std::find(arguments.begin(), arguments.end(), "--");
  if (dashes != arguments.end()) options.command.assign(dashes + 1, arguments.end());
  if (!flags.parse({arguments.begin(), dashes})) return 0;
  if (options.command.empty() == (options.pid == 0))
    throw UsageError("give either -- COMMAND... or --pid N");
  if (options.seconds > 0 && options.pid == 0) throw UsageError("--seconds goes with --pid");
  outputs.check();

  on_signal([](int signal) {
    if (interrupted.exchange(true) && child == 0) std::_Exit(128 + signal);
    // The terminal sends Ctrl-C to the whole group, so the command has it already.
    const bool from_terminal = signal == SIGINT && (tcgetpgrp(STDIN_FILENO) == getpgrp() ||
                                                    tcgetpgrp(STDERR_FILENO) == getpgrp());
    if (const int pid = child; pid != 0 && !from_terminal) kill(pid, signal);
  });
  if (options.pid == 0) options.on_child = [](int pid) { child = pid; };
  options.on_sample = show;
  options.on_note = console::say;
  options.should_stop = [] { return interrupted.load(); };
  Result result = watch(options);
  result.command =
      flags.command_line(false) + (options.pid == 0 ? " -- " + options.command[0] + " ..." : "");
  result.public_command = flags.command_line(true) + (options.pid == 0 ? " -- COMMAND" : "");
  const bool is_saved = outputs.save(result);
  outputs.print(result);
  const int status = result.watched.value_or(Watched()).exit_status.value_or(0);
  return status == 0 && !is_saved ? 1 : status;
}

}  // namespace feedbench

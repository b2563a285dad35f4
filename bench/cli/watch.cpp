#include "feedbench/watch/watch.h"

#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <csignal>

#include "cli/commands.h"
#include "cli/console.h"
#include "cli/outputs.h"
#include "cli/signal_relay.h"
#include "cli/signals.h"
#include "feedbench/core/text.h"

namespace feedbench {
namespace {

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

int watch_process(WatchOptions options, const Flags& flags, const Outputs& outputs) {
  on_signal([](int signal) {
    if (interrupted.exchange(true)) std::_Exit(128 + signal);
  });
  options.on_sample = show;
  options.should_stop = [] { return interrupted.load(); };
  Result result = watch(options);
  result.command = flags.command_line(false);
  result.public_command = flags.command_line(true);
  return outputs.deliver(result);
}

// The command's terminal, standard output and end are its own.
int watch_child(WatchOptions options, const Flags& flags, Outputs outputs) {
  options.on_child = relay_signals_to(options.command);
  outputs.prints_to_stderr = true;
  options.on_result = [&](Result result) {
    result.command = flags.command_line(false) + " -- " + options.command[0] + " ...";
    result.public_command = flags.command_line(true) + " -- COMMAND";
    outputs.deliver(result);
  };
  const Watched watched = watch(options).watched.value_or(Watched());
  if (watched.was_stopped) return 0;
  if (watched.exit_signal) die_of(*watched.exit_signal);
  return watched.exit_status.value_or(0);
}

}  // namespace

int watch_command(const Arguments& arguments) {
  WatchOptions options{.on_note = console::say};
  Outputs outputs;
  Flags flags("watch",
              "Diagnoses a program without changing it: give it after --, or give --pid. A\n"
              "command keeps its signals, standard output and exit status.",
              "feedbench watch -- python train.py");
  flags.number("--pid", options.pid, 1, 1 << 30,
               "watch a running process until it ends, or Ctrl-C");
  flags.number("--seconds", options.seconds, 0.1, 1e9,
               "report after this long; the program runs on");
  flags.flag("--stop", "with --seconds: end the command then", [&] { options.stop = true; });
  flags.flag("--no-probe", "never read its files afterwards for the ceilings",
             [&] { options.probe = false; });
  flags.flag("--no-hook", "do not time a Python program's loaders from inside",
             [&] { options.hook = false; });
  flags.flag("--speedup", "run the command as 'feedbench speedup' does",
             [&] { options.speedup = options.speedup.value_or(Speedup::exact); });
  flags.flag("--approximate", "as 'feedbench speedup --approximate' does",
             [&] { options.speedup = Speedup::approximate; });
  outputs.add_flags(flags);
  const auto dashes = std::find(arguments.begin(), arguments.end(), "--");
  const bool has_dashes = dashes != arguments.end();
  if (has_dashes) options.command.assign(dashes + 1, arguments.end());
  if (!flags.parse({arguments.begin(), dashes})) return 0;
  if (has_dashes ? options.command.empty() || options.pid != 0 : options.pid == 0)
    throw UsageError("give either -- COMMAND... or --pid N");
  if (options.stop && (!has_dashes || options.seconds <= 0))
    throw UsageError("--stop goes with --seconds and a command");
  if (options.speedup && !has_dashes) throw UsageError("--speedup goes with a command");
  outputs.check();
  return has_dashes ? watch_child(options, flags, outputs) : watch_process(options, flags, outputs);
}

}  // namespace feedbench

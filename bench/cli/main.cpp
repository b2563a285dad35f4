#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <filesystem>

#include "cli/cluster.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/signal_relay.h"
#include "cli/signals.h"
#include "feedbench/core/stall.h"

namespace feedbench {
namespace {

struct Command {
  const char* name;
  int (*run)(const Arguments&);
  const char* job;
};

constexpr std::array kCommands = {
    Command{"run", run_command,
            "time each way of loading images, and name the bottleneck (default)"},
    Command{"probe", probe_command, "measure what a mount can do at most"},
    Command{"watch", watch_command, "diagnose a program that you already have"},
    Command{"speedup", speedup_command,
            "run a PyTorch script with faster loading, and the same batches"},
    Command{"check", check_command, "find the bad samples of a data set"},
    Command{"prepare", prepare_command, "resize a data set, or pack it into shards"},
    Command{"synth", synth_command, "write synthetic JPEGs"},
    Command{"report", report_command, "render a saved result"},
    Command{"compare", compare_command, "show what changed between two results"},
};

void print_overview() {
  std::string text =
      "feedbench tells why a GPU waits for images, and what to change.\n\nUsage: feedbench "
      "[COMMAND] [FLAGS]\n\n";
  for (const Command& command : kCommands)
    text += fmt::format("  {:<9} {}\n", command.name, command.job);
  console::print(text +
                 "\n'feedbench COMMAND --help' lists its flags.\n\nExample:\n  feedbench run "
                 "/data/imagenet/train --markdown report.md\n");
}

int dispatch(const Arguments& arguments) {
  const std::string first = arguments.empty() ? "run" : arguments[0];
  if (first == "--help" || first == "-h" || first == "help") return print_overview(), 0;
  if (first == "--version") return console::print("feedbench " + version() + "\n"), 0;
  console::silence_libraries();
  name_options_as_flags();
  // A handler, since an ignored signal would stay so in a watched command.
  if (std::signal(SIGPIPE, [](int /*signal*/) {}) == SIG_IGN) std::signal(SIGPIPE, SIG_IGN);
  const bool hosts_a_program = first == "watch" || first == "speedup";
  if (hosts_a_program && std::ranges::count(arguments, "--") > 0) hold_signals_for_relay();
  watch_for_stalls([](const std::string& path) { console::say("still waiting to read " + path); });
  if (!hosts_a_program) exit_cleanly_on_signal();
  for (const Command& command : kCommands) {
    if (first == command.name)
      return command.run(arguments.empty() ? arguments
                                           : Arguments(arguments.begin() + 1, arguments.end()));
  }
  std::error_code missing;
  if (!first.starts_with('-') && first.find_first_of("/.") == std::string::npos &&
      !std::filesystem::exists(first, missing)) {
    throw UsageError(
        fmt::format("'{}' is neither a command nor a path; see 'feedbench --help'", first));
  }
  return run_command(arguments);
}

}  // namespace
}  // namespace feedbench

int main(int argc, char** argv) {
  using namespace feedbench;
  int status = 0;
  try {
    status = dispatch(Arguments(argv + 1, argv + argc));
    console::require_printed();
  } catch (const std::exception& error) {
    wait_if_exiting();
    const bool is_readable = dynamic_cast<const NoImagesError*>(&error) != nullptr;
    console::say(rank_prefix() + error.what() +
                 (is_readable ? "; '--decoder none' still measures reading it" : ""));
    status = dynamic_cast<const UsageError*>(&error) != nullptr ? 2 : 1;
  }
  wait_if_exiting();
  leave_cluster(status);
  return status;
}

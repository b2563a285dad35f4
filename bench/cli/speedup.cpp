#include "feedbench/watch/speedup.h"

#include <algorithm>

#include "cli/commands.h"
#include "cli/console.h"
#include "cli/flags.h"
#include "cli/signal_relay.h"

namespace feedbench {

int speedup_command(const Arguments& arguments) {
  SpeedupOptions options;
  Flags flags("speedup",
              "Runs a Python command whose PyTorch DataLoaders are then faster, and give the very\n"
              "same batches. Give it after --. Its Python needs the feedbench package.",
              "feedbench speedup -- python train.py");
  flags.flag("--approximate", "also decode large JPEGs at a reduced scale, if 33 dB is likely",
             [&] { options.speedup = Speedup::approximate; });
  const auto dashes = std::find(arguments.begin(), arguments.end(), "--");
  if (dashes != arguments.end()) options.command.assign(dashes + 1, arguments.end());
  if (!flags.parse({arguments.begin(), dashes})) return 0;
  if (options.command.empty()) throw UsageError("give the command after --");
  options.on_child = relay_signals_to(options.command);
  const SpeedupOutcome outcome = run_with_speedup(options);
  if (outcome.exit_signal) die_of(*outcome.exit_signal);
  if (!outcome.has_spoken)
    console::say(
        "nothing was sped up: no PyTorch DataLoader gave a batch, or its Python ignores "
        "PYTHONPATH");
  return outcome.exit_status;
}

}  // namespace feedbench

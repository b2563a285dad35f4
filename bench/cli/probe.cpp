#include "cli/cluster.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/outputs.h"
#include "cli/signals.h"

namespace feedbench {

int probe_command(const Arguments& arguments) {
  ProbeRunOptions options;
  Outputs outputs;
  Flags flags("probe",
              "Measures what a mount can do at most: IOPS and latency by depth and block "
              "size,\nbandwidth, and small files. Where it cannot write, it reads what is there.",
              "feedbench probe /mnt/data --sustain 60");
  flags.positionals("DIR", options.folders, 1, 1 << 30,
                    "a folder on each mount, or an object store's address");
  flags.number("--seconds", options.seconds, 0.1, 1e6, "time limit for all (about 12 for each)");
  flags.flag("--write", "also measure writing, in a scratch folder", [&] { options.write = true; });
  flags.number("--sustain", options.sustain_seconds, 0.1, 1e6,
               "seconds of random reads first, to find a burst");
  flags.text("--engine", "NAME", options.engine, "auto, uring, libaio or asio (auto)");
  flags.path("--work-dir", "DIR", options.work_dir, "where on the mount it may write");
  flags.number("--max-requests", options.max_requests, kFewestRequests, 1e15,
               "most requests to an object store (100,000)");
  add_signing_flag(flags);
  outputs.add_gate(flags);
  outputs.add_flags(flags);
  if (!flags.parse(arguments)) return 0;
  return probe_and_report(options, flags, outputs);
}

int probe_and_report(ProbeRunOptions options, const Flags& flags, const Outputs& outputs) {
  outputs.check({.rows = false, .writes = options.write});
  options.team = &join_cluster();
  options.listener = console::listener();
  if (options.seconds > 0)
    give_up_after(options.seconds +
                  options.sustain_seconds * static_cast<double>(options.folders.size()));
  Result result = run_probes(options);
  if (options.team->rank() != 0) return 0;
  result.command = flags.command_line(false);
  result.public_command = flags.command_line(true);
  return outputs.deliver(result);
}

}  // namespace feedbench

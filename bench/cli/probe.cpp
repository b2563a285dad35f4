#include "cli/cluster.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/outputs.h"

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
  flags.number("--seconds", options.seconds, 0.1, 1e6, "time budget (12)");
  flags.number("--sustain", options.sustain_seconds, 0.1, 1e6,
               "seconds of random reads first, to find a burst");
  flags.text("--engine", "NAME", options.engine, "auto, uring or asio (auto)");
  flags.path("--work-dir", "DIR", options.work_dir, "where on the mount it may write");
  flags.number("--max-requests", options.max_requests, kFewestRequests, 1e15,
               "most requests to an object store (100,000)");
  add_signing_flag(flags);
  outputs.add_flags(flags);
  if (!flags.parse(arguments)) return 0;
  outputs.check();

  options.team = &join_cluster();
  options.listener = console::listener();
  Result result = run_probes(options);
  if (options.team->rank() != 0) return 0;
  result.command = flags.command_line(false);
  result.public_command = flags.command_line(true);
  const bool is_saved = outputs.save(result);
  outputs.print(result);
  return is_saved ? 0 : 1;
}

}  // namespace feedbench

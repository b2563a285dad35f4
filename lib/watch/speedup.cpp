#include "feedbench/watch/speedup.h"

#include "watch/command.h"
#include "watch/speedup_folder.h"

namespace feedbench {

SpeedupOutcome run_with_speedup(const SpeedupOptions& options) {
  const SpeedupFolder folder(options.speedup);
  const int pid = spawn(options.command, folder.first_on_python_path(own_environment()));
  if (options.on_child) options.on_child(pid);
  wait_for_end(pid);
  if (options.on_child) options.on_child(0);
  Watched ended;
  reap(pid, ended);
  return {ended.exit_status.value_or(0), ended.exit_signal, folder.has_spoken()};
}

}  // namespace feedbench

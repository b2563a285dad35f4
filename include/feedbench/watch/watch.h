#pragma once

#include <functional>
#include <string>
#include <vector>

#include "feedbench/result/result.h"
#include "feedbench/watch/speedup.h"

namespace feedbench {

struct WatchOptions {
  /// Started with this process's standard streams. Empty: watch `pid` instead.
  std::vector<std::string> command;
  int pid = 0;
  double seconds = 0;  ///< Stop watching after this long. 0: when it ends.
  /// If the program waited for storage, read its files for a few seconds afterwards, to find the
  /// ceilings.
  bool probe = true;

  /// With the command's id when it starts, and 0 when it has ended.
  std::function<void(int pid)> on_child;
  std::function<void(const Watched& latest)> on_sample;
  std::function<bool()> should_stop;  ///< Asked between samples. Only with `pid`.
  std::function<void(const std::string& line)> on_note;

  /// Time a Python command's loaders from inside, through a hook on its PYTHONPATH.
  bool hook = true;
  /// Run the command as `run_with_speedup` does.
  std::optional<Speedup> speedup;
  /// End the command when `seconds` are over: with SIGTERM, and SIGKILL 10 s later.
  bool stop = false;
  /// As soon as there is one. A command may run on long after that.
  std::function<void(const Result& result)> on_result;
  /// For a `pid` that installs the hook itself: gets the hook's folder before watching starts. It
  /// is empty if there is no place for one.
  std::function<void(const std::string& folder)> on_hook;
};

/// Samples a process tree and the mounts that it reads, until it ends, and diagnoses it. Takes
/// under 1% of a core, by sampling less often where sampling costs more. Throws UsageError if the
/// command cannot be started or the process does not exist. It returns when a command has ended.
Result watch(const WatchOptions& options);

}  // namespace feedbench

#pragma once

#include <functional>
#include <string>
#include <vector>

#include "feedbench/result/result.h"

namespace feedbench {

struct WatchOptions {
  /// Started with this process's standard streams. Empty: watch `pid` instead.
  std::vector<std::string> command;
  int pid = 0;
  double seconds = 0;  ///< Stop watching `pid` after this long. 0: when it ends.
  /// If the program waited for storage, read its files for a few seconds afterwards, to find the
  /// ceilings.
  bool probe = true;

  /// With the command's id when it starts, and 0 when it has ended.
  std::function<void(int pid)> on_child;
  std::function<void(const Watched& latest)> on_sample;
  std::function<bool()> should_stop;  ///< Asked between samples. It does not end a command.
  std::function<void(const std::string& line)> on_note;

  /// Time a Python command's loaders from inside, through a hook on its PYTHONPATH.
  bool hook = true;
};

/// Samples a process tree and the mounts that it reads, until it ends, and diagnoses it. Takes
/// under 1% of a core, by sampling less often where sampling costs more. Throws UsageError if the
/// command cannot be started or the process does not exist.
Result watch(const WatchOptions& options);

}  // namespace feedbench

#pragma once

#include <string>
#include <vector>

#include "feedbench/result/result.h"

namespace feedbench {

/// Returns its id. It gets our environment unless `variables` are given. Throws UsageError.
int spawn(std::vector<std::string> command, std::vector<std::string> variables = {},
          bool is_silent = false);

/// Asks `pid` and its descendants to end, and kills those that have not after 10 s.
void end_process_tree(int pid);

/// Returns when the child has ended, and leaves it to `reap`: until then, its id is no other's.
void wait_for_end(int pid);

/// Notes in `watched` how the child ended.
void reap(int pid, Watched& watched);

}  // namespace feedbench

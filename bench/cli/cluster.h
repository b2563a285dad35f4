#pragma once

#include <memory>

#include "feedbench/core/team.h"

namespace feedbench {

/// The ranks that mpirun or srun started, or a team of one. It lives until `leave_cluster`.
/// Throws UsageError if several were started and there is no MPI to load.
Team& join_cluster();

/// With a status other than 0, ends every rank.
void leave_cluster(int status);

/// "rank N: " in a cluster; otherwise empty.
std::string rank_prefix();

}  // namespace feedbench

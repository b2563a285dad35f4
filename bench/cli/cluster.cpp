#include "cli/cluster.h"

#include <unistd.h>

#include "cli/console.h"
#include "cli/mpi_team.h"
#include "feedbench/core/text.h"

namespace feedbench {
namespace {

constexpr bool kHasMpi = FEEDBENCH_WITH_MPI;

bool counts_several(const char* name) { return parse_number<int>(variable(name)) > 1; }

// The kinds of MPI that may have started several ranks. Starting one costs a second and opens
// sockets, so it happens only under a launcher. The shell of `srun --pty` has its step's variables,
// but no other rank would ever join it.
std::vector<MpiTeam::Kind> launchers() {
  using enum MpiTeam::Kind;
  if (counts_several("OMPI_COMM_WORLD_SIZE")) return {open_mpi};
  if (!variable("SLURM_PTY_PORT").empty() && isatty(STDIN_FILENO) == 1) return {};
  if (counts_several("PMI_SIZE")) return {mpich, open_mpi};
  if (!counts_several("SLURM_STEP_NUM_TASKS")) return {};
  if (!variable("PMIX_RANK").empty()) return {open_mpi, mpich};
  console::say(
      "this process measures alone; for Slurm's tasks to measure together, use 'srun --mpi=pmix'");
  return {};
}

std::unique_ptr<MpiTeam> cluster;

}  // namespace

Team& join_cluster() {
  const std::vector<MpiTeam::Kind> kinds = launchers();
  if (kinds.empty()) return Team::alone();
  if (!kHasMpi) {
    throw UsageError(
        std::string("this build leaves out MPI, so its ranks cannot measure together: ") +
        kHowToGetFullBuild);
  }
  cluster = std::make_unique<MpiTeam>(kinds);
  if (cluster->size() == 1)
    throw UsageError(
        "several ranks were started, but MPI sees only one: try 'srun --mpi=pmix', or Open MPI's "
        "mpirun");
  return *cluster;
}

void leave_cluster(int status) {
  if (cluster) cluster->leave(status);
}

std::string rank_prefix() {
  return cluster ? "rank " + std::to_string(cluster->rank()) + ": " : "";
}

}  // namespace feedbench

#include "cli/cluster.h"

#include <unistd.h>

#include <cstdlib>
#include <numeric>
#include <thread>

#include "cli/console.h"
#include "feedbench/core/error.h"
#include "feedbench/core/text.h"

#ifdef FEEDBENCH_WITH_MPI
#include <mpi.h>
#endif

namespace feedbench {
namespace {

bool counts_several(const char* variable) {
  const char* value = std::getenv(variable);
  return value != nullptr && parse_number<int>(value) > 1;
}

// Starting MPI costs a second and opens sockets, so it happens only under a launcher. The shell of
// `srun --pty` has its step's variables, but no other rank would ever join it.
bool was_launched_as_several() {
  if (counts_several("OMPI_COMM_WORLD_SIZE")) return true;
  if (std::getenv("SLURM_PTY_PORT") != nullptr && isatty(STDIN_FILENO) == 1) return false;
  if (counts_several("PMI_SIZE")) return true;
  if (!counts_several("SLURM_STEP_NUM_TASKS")) return false;
  if (std::getenv("PMIX_RANK") != nullptr) return true;
  console::say(
      "this process measures alone; for Slurm's tasks to measure together, use 'srun --mpi=pmix'");
  return false;
}

#ifdef FEEDBENCH_WITH_MPI

class MpiTeam final : public Team {
 public:
  MpiTeam() {
    int provided = 0;
    MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank_);
    MPI_Comm_size(MPI_COMM_WORLD, &size_);
  }

  int rank() const override { return rank_; }
  int size() const override { return size_; }

  std::vector<std::string> exchange(const std::string& message) override {
    const int length = static_cast<int>(message.size());
    std::vector<int> lengths(size_);
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Iallgather(&length, 1, MPI_INT, lengths.data(), 1, MPI_INT, MPI_COMM_WORLD, &request);
    wait(request);
    std::vector<int> starts(size_);
    std::exclusive_scan(lengths.begin(), lengths.end(), starts.begin(), 0);
    std::string all(starts.back() + lengths.back(), '\0');
    MPI_Iallgatherv(message.data(), length, MPI_CHAR, all.data(), lengths.data(), starts.data(),
                    MPI_CHAR, MPI_COMM_WORLD, &request);
    wait(request);
    std::vector<std::string> messages(size_);
    for (int i = 0; i < size_; ++i) messages[i] = all.substr(starts[i], lengths[i]);
    return messages;
  }

 private:
  // MPI's own wait spins, which would take a CPU from the ranks that are still decoding.
  static void wait(MPI_Request& request) {
    for (int done = 0, tries = 0; MPI_Test(&request, &done, MPI_STATUS_IGNORE), done == 0;
         ++tries) {
      if (tries > 4)
        std::this_thread::sleep_for(std::chrono::microseconds(std::min(10 * tries, 500)));
    }
  }

  int rank_ = 0;
  int size_ = 1;
};

#endif

std::unique_ptr<Team> cluster;

}  // namespace

Team& join_cluster() {
  if (!was_launched_as_several()) return Team::alone();
#ifdef FEEDBENCH_WITH_MPI
  cluster = std::make_unique<MpiTeam>();
  if (cluster->size() == 1)
    throw UsageError(
        "several ranks were started, but MPI sees only one: try 'srun --mpi=pmix', or Open MPI's "
        "mpirun");
  return *cluster;
#else
  throw UsageError("this build leaves out MPI, so its ranks cannot measure together");
#endif
}

void leave_cluster([[maybe_unused]] int status) {
#ifdef FEEDBENCH_WITH_MPI
  if (cluster) status == 0 ? MPI_Finalize() : MPI_Abort(MPI_COMM_WORLD, status);
#endif
}

std::string rank_prefix() {
  return cluster ? "rank " + std::to_string(cluster->rank()) + ": " : "";
}

}  // namespace feedbench

#include <fmt/format.h>
#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "feedbench/core/cgroup.h"
#include "feedbench/core/file.h"
#include "feedbench/core/parallel.h"
#include "feedbench/core/text.h"

namespace feedbench {
namespace {

// Of torchrun, Open MPI, MPICH and Intel MPI, MVAPICH, and srun. The inner launcher comes first.
// Slurm's other variables are also set for a batch script, which is one process.
constexpr const char* kSlurmTasks = "SLURM_STEP_TASKS_PER_NODE";
constexpr std::array kLocalRankVariables = {"LOCAL_WORLD_SIZE", "OMPI_COMM_WORLD_LOCAL_SIZE",
                                            "MPI_LOCALNRANKS", "MV2_COMM_WORLD_LOCAL_SIZE",
                                            kSlurmTasks};

// Slurm gives a number for each node, as in "4(x3),2". The others give one.
std::optional<int> ranks_in(const char* name) {
  int node = name == kSlurmTasks ? parse_number<int>(variable("SLURM_NODEID")).value_or(0) : 0;
  const std::string counts = variable(name);
  for (const std::string_view part : split(counts, ",")) {
    const std::vector<std::string_view> numbers = split(part, "(x)");
    node -= numbers.size() > 1 ? parse_number<int>(numbers[1]).value_or(1) : 1;
    if (node < 0 && !numbers.empty()) return parse_number<int>(numbers[0]);
  }
  return std::nullopt;
}

// Null without a launcher.
const char* local_rank_variable() {
  const auto* const found = std::find_if(kLocalRankVariables.begin(), kLocalRankVariables.end(),
                                         [](const char* name) { return ranks_in(name) > 0; });
  return found != kLocalRankVariables.end() ? *found : nullptr;
}

// The launcher is the nearest ancestor that was not started with the variable itself.
std::optional<double> cpus_of_launcher(const char* name) {
  const std::string setting = fmt::format("{}{}=", '\0', name);
  pid_t process = getppid();
  while (('\0' + read_text(fmt::format("/proc/{}/environ", process)).value_or("")).find(setting) !=
         std::string::npos) {
    const std::string status = read_text(fmt::format("/proc/{}/stat", process)).value_or("");
    const std::vector<std::string_view> fields =
        split(std::string_view(status).substr(status.rfind(')') + 1));
    process = fields.size() > 1 ? parse_number<pid_t>(fields[1]).value_or(0) : 0;
  }
  cpu_set_t mask;
  if (sched_getaffinity(process, sizeof mask, &mask) != 0) return std::nullopt;
  return CPU_COUNT(&mask);
}

}  // namespace

double cpus_for_this_rank() {
  const double allowed = usable_cpus();
  const char* const name = local_rank_variable();
  const int ranks = name != nullptr ? ranks_in(name).value_or(1) : 1;
  if (ranks == 1) return allowed;
  double shared = std::max(allowed, cpus_of_launcher(name).value_or(allowed));
  // Slurm's launcher stays outside the job's CPUs.
  for (const auto limit :
       {Cgroup().cpu_quota(), parse_number<double>(variable("SLURM_CPUS_ON_NODE"))}) {
    if (limit > 0) shared = std::min(shared, *limit);
  }
  return std::min(allowed, shared / ranks);
}

}  // namespace feedbench

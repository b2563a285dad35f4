#include "watch/gpu_sampler.h"

#include "feedbench/core/text.h"
#include "feedbench/host/processes.h"

namespace feedbench {
namespace {

// Beside a GPU that works, one below this only holds a context, as GPU 0 often does.
constexpr double kIdleUtilization = 0.02;

}  // namespace

GpuSampler::GpuSampler(bool is_before_the_start) {
  for (std::size_t gpu = 0; is_before_the_start && gpu < users_.size(); ++gpu) {
    for (const int pid : nvml_.processes(gpu)) earlier_pids_.insert(pid);
  }
}

void GpuSampler::look_at_processes(const std::vector<int>& tree) {
  for (std::size_t gpu = 0; gpu < users_.size(); ++gpu) {
    for (const int pid : nvml_.processes(gpu)) {
      if (std::ranges::count(tree, pid) > 0) {
        users_[gpu].ours = true;
      } else {
        const bool is_known = earlier_pids_.contains(pid) || is_process_alive(pid);
        (is_known ? users_[gpu].others : users_[gpu].unknown) = true;
      }
    }
  }
}

// CUDA reads a list up to its first entry that names no GPU.
bool GpuSampler::is_visible(std::size_t gpu) const {
  for (const std::string& list : visible_lists_) {
    for (const std::string_view entry : split(list, ", ")) {
      const std::optional<int> index = parse_number<int>(entry);
      if (index && (*index < 0 || *index >= std::ssize(users_))) break;
      if (index ? *index == static_cast<int>(gpu) : nvml_.uuids()[gpu].starts_with(entry))
        return true;
    }
  }
  return visible_lists_.empty();
}

std::vector<Gpu> GpuSampler::describe(
    const std::vector<std::optional<double>>& utilizations) const {
  const bool ids_match = std::ranges::any_of(users_, &Users::ours);
  std::vector<Gpu> gpus;
  double busiest = 0;
  for (std::size_t gpu = 0; gpu < users_.size(); ++gpu) {
    const std::optional<double>& utilization = utilizations[gpu];
    if (!utilization) continue;
    const Users& users = users_[gpu];
    const bool is_used =
        ids_match ? users.ours
                  : is_visible(gpu) && (users.unknown || !users.others) && *utilization > 0;
    gpus.push_back({nvml_.names()[gpu], *utilization, is_used, is_used && users.others});
    if (is_used && !users.others) busiest = std::max(busiest, *utilization);
  }
  for (Gpu& gpu : gpus)
    gpu.used = gpu.used && (gpu.utilization >= kIdleUtilization || busiest < kIdleUtilization);
  return gpus;
}

}  // namespace feedbench

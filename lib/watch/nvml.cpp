#include "watch/nvml.h"

#include <algorithm>
#include <array>
#include <cstdint>

namespace feedbench {
namespace {

// nvmlUtilization_t, in percent.
struct NvmlUtilization {
  unsigned gpu;
  unsigned memory;
};

// nvmlProcessInfo_v2_t.
struct NvmlProcess {
  unsigned pid;
  std::uint64_t memory_bytes;
  unsigned gpu_instance;
  unsigned compute_instance;
};

}  // namespace

Nvml::Nvml() : is_ready_(library_.call("nvmlInit_v2") == 0) {
  if (!is_ready_) return;
  unsigned count = 0;
  if (library_.call("nvmlDeviceGetCount_v2", &count) != 0) return;
  for (unsigned index = 0; index < count; ++index) {
    void* device = nullptr;
    if (library_.call("nvmlDeviceGetHandleByIndex_v2", index, &device) != 0) continue;
    const auto text_of = [&](const char* function, const char* otherwise) {
      std::array<char, 128> text{};
      const int error = library_.call(function, device, text.data(), unsigned{text.size() - 1});
      return std::string(error == 0 ? text.data() : otherwise);
    };
    devices_.push_back(device);
    names_.push_back(text_of("nvmlDeviceGetName", "GPU"));
    uuids_.push_back(text_of("nvmlDeviceGetUUID", ""));
  }
}

Nvml::~Nvml() {
  if (is_ready_) library_.call("nvmlShutdown");
}

std::optional<double> Nvml::utilization(std::size_t gpu) const {
  NvmlUtilization rates{};
  if (library_.call("nvmlDeviceGetUtilizationRates", devices_[gpu], &rates) != 0)
    return std::nullopt;
  return std::min(rates.gpu, 100U) / 100.0;
}

std::vector<int> Nvml::processes(std::size_t gpu) const {
  std::array<NvmlProcess, 256> found{};
  unsigned count = found.size();
  if (library_.call("nvmlDeviceGetComputeRunningProcesses_v3", devices_[gpu], &count,
                    found.data()) != 0)
    return {};
  std::vector<int> pids(std::min<std::size_t>(count, found.size()));
  for (std::size_t i = 0; i < pids.size(); ++i) pids[i] = static_cast<int>(found[i].pid);
  return pids;
}

}  // namespace feedbench

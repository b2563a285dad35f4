#include "watch/nvml.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <span>

namespace feedbench {
namespace {

// nvmlUtilization_t, in percent.
struct NvmlUtilization {
  unsigned gpu;
  unsigned memory;
};

// A process's record starts with its id. It has 16 bytes in the first version of the call, and in
// the later ones 24, or with some drivers 32.
constexpr std::size_t kMostProcesses = 256;
constexpr std::size_t kLargestRecordWords = 8;

// Unset if one of them is 0, as it is where the records are larger.
std::optional<std::vector<int>> process_ids_in(std::span<const std::uint32_t> words,
                                               std::size_t count, std::size_t record_words) {
  std::vector<int> ids;
  for (std::size_t i = 0; i < std::min(count, kMostProcesses); ++i)
    ids.push_back(static_cast<int>(words[i * record_words]));
  return std::ranges::count(ids, 0) == 0 ? std::optional(ids) : std::nullopt;
}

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
  for (const std::string version : {"_v3", "_v2", ""}) {
    alignas(std::uint64_t) std::array<std::uint32_t, kMostProcesses * kLargestRecordWords> words{};
    unsigned count = kMostProcesses;
    if (library_.call(("nvmlDeviceGetComputeRunningProcesses" + version).c_str(), devices_[gpu],
                      &count, words.data()) != 0)
      continue;
    auto ids = process_ids_in(words, count, version.empty() ? 4 : 6);
    return ids ? *ids
               : process_ids_in(words, count, kLargestRecordWords).value_or(std::vector<int>());
  }
  return {};
}

}  // namespace feedbench

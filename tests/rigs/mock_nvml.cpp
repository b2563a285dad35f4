// Stands in for libnvidia-ml.so.1. MOCK_GPUS lists the GPUs as PERCENT or PERCENT:PID_FILE, where
// the file names the processes that compute on it. "mig" is one that cannot tell, and no list means
// no driver.

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <sstream>
#include <string>
#include <utility>
#include <vector>

namespace {

constexpr int kUninitialised = 1;
constexpr int kNotSupported = 3;
constexpr int kTooSmall = 7;
constexpr int kNoDriver = 9;
constexpr int kNoFunction = 13;

std::vector<std::string> gpus;
bool initialised = false;

// MOCK_NVML_RECORD is the size of a process's record, which says how old the driver is.
int list_processes(const std::string* device, unsigned* count, unsigned* found,
                   bool is_first_version) {
  const char* setting = std::getenv("MOCK_NVML_RECORD");
  const std::size_t words = (setting != nullptr ? std::stoul(setting) : 24) / sizeof(unsigned);
  if (is_first_version != (words == 4)) return kNoFunction;
  if (*count == 0) return kTooSmall;
  std::ifstream file(device->substr(device->find(':') + 1));
  const unsigned room = std::exchange(*count, 0);
  for (; *count < room && file >> found[0]; ++*count, found += words) {
    found[2] = 1 << 20;  // Its memory, and no MIG instance.
    if (words > 4) found[4] = found[5] = UINT32_MAX;
  }
  return 0;
}

}  // namespace

extern "C" {

int nvmlInit_v2() {
  const char* list = std::getenv("MOCK_GPUS");
  if (list == nullptr) return kNoDriver;
  std::istringstream words(list);
  for (std::string word; words >> word;) gpus.push_back(word);
  initialised = true;
  return 0;
}

int nvmlShutdown() { return 0; }

int nvmlDeviceGetCount_v2(unsigned* count) {
  *count = static_cast<unsigned>(gpus.size());
  return initialised ? 0 : kUninitialised;
}

int nvmlDeviceGetHandleByIndex_v2(unsigned index, const std::string** device) {
  *device = &gpus.at(index);
  return 0;
}

int nvmlDeviceGetName(const std::string* device, char* name, unsigned length) {
  std::snprintf(name, length, "Mock <%d>", static_cast<int>(device - gpus.data()));
  return 0;
}

int nvmlDeviceGetUUID(const std::string* device, char* uuid, unsigned length) {
  std::snprintf(uuid, length, "GPU-%d0c4-mock", static_cast<int>(device - gpus.data()));
  return 0;
}

int nvmlDeviceGetUtilizationRates(const std::string* device, unsigned* gpu_and_memory) {
  if (*device == "mig") return kNotSupported;
  gpu_and_memory[0] = static_cast<unsigned>(std::stoi(*device));
  gpu_and_memory[1] = 1;
  return 0;
}

int nvmlDeviceGetComputeRunningProcesses_v3(const std::string* device, unsigned* count,
                                            unsigned* found) {
  return list_processes(device, count, found, false);
}

int nvmlDeviceGetComputeRunningProcesses(const std::string* device, unsigned* count,
                                         unsigned* found) {
  return list_processes(device, count, found, true);
}
}

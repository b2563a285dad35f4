#pragma once

#include <optional>
#include <string>
#include <vector>

#include "feedbench/core/shared_library.h"

namespace feedbench {

/// NVIDIA's management library, which comes with the driver and is loaded if it is there. Without
/// it there are no GPUs.
class Nvml {
 public:
  Nvml();
  Nvml(const Nvml&) = delete;
  Nvml& operator=(const Nvml&) = delete;
  ~Nvml();

  const std::vector<std::string>& names() const { return names_; }
  const std::vector<std::string>& uuids() const { return uuids_; }
  /// From 0 to 1, over the driver's latest period of up to a second. Unset where it cannot tell, as
  /// under MIG.
  std::optional<double> utilization(std::size_t gpu) const;
  /// Those that compute on it. In a container these may be the host's ids.
  std::vector<int> processes(std::size_t gpu) const;

 private:
  SharedLibrary library_{"libnvidia-ml.so.1"};
  bool is_ready_;
  std::vector<void*> devices_;
  std::vector<std::string> names_;
  std::vector<std::string> uuids_;
};

}  // namespace feedbench

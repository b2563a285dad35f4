#pragma once

#include <set>

#include "feedbench/result/training.h"
#include "watch/nvml.h"

namespace feedbench {

/// Tells whose each GPU is. Make it before a command starts: in a container, where NVML gives the
/// host's process ids, those that compute by then are known to be others'.
class GpuSampler {
 public:
  explicit GpuSampler(bool is_before_the_start);

  const Nvml& nvml() const { return nvml_; }
  void look_at_processes(const std::vector<int>& tree);
  /// What CUDA_VISIBLE_DEVICES is in one of the program's processes.
  void add_visible(const std::string& list) { visible_lists_.insert(list); }

  /// Those of NVML's GPUs that have a utilisation.
  std::vector<Gpu> describe(const std::vector<std::optional<double>>& utilizations) const;

 private:
  struct Users {
    bool ours = false;
    bool others = false;
    bool unknown = false;
  };

  bool is_visible(std::size_t gpu) const;

  Nvml nvml_;
  std::set<int> earlier_pids_;
  std::vector<Users> users_{nvml_.names().size()};
  std::set<std::string> visible_lists_;
};

}  // namespace feedbench

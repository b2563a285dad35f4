#include "diagnose/warnings.h"

#include "diagnose/evidence.h"
#include "feedbench/diagnose/thresholds.h"

namespace feedbench {

std::vector<std::string> warnings_of(const Result& result, const Pass& pass) {
  std::vector<std::string> warnings;
  const CacheState cache = pass.cache_state();
  if (pass.seconds > threshold::kOthersCpuSeconds &&
      pass.other_cpus > threshold::kOthersCpuShare * std::max(pass.usable_cpus, 1.0))
    warnings.emplace_back("Other programs, or the hypervisor, used the CPUs meanwhile.");
  if (pass.reads_memory()) return warnings;
  if (result.is_object_store(pass.mount)) {
    warnings.emplace_back(
        "Nothing here shows what an object store has cached, so its passes are never called cold.");
    if (pass.retries.value_or(0) - pass.refusals.value_or(0) >
        threshold::kRefusedShare * pass.requests.value_or(0))
      warnings.emplace_back("Requests failed, and were sent again.");
    return warnings;
  }
  if (cache != CacheState::warm &&
      (pass.other_bytes >
           std::max(threshold::kOthersByteShare * bytes_of(pass), threshold::kOthersBytes) ||
       pass.other_operations > std::max(threshold::kOthersByteShare * operations_of(pass),
                                        threshold::kOthersOperations)))
    warnings.emplace_back("Other programs used the device meanwhile.");
  if (cache != CacheState::warm && pass.seconds < threshold::kShortestSeconds &&
      result.probe_of(pass.mount) != nullptr &&
      std::max(pass.iops_share, pass.bandwidth_share) > threshold::kHasRoom) {
    warnings.emplace_back(
        "The pass was too short to meet the mount's cap: a throttle lets a first burst through.");
  }
  const auto trial = std::find_if(result.trials.begin(), result.trials.end(),
                                  [&](const Trial& one) { return one.reader == pass.reader; });
  const bool was_evicted = trial != result.trials.end() ? trial->cold : asks_for_cold(result);
  if (was_evicted && cache != CacheState::cold) {
    warnings.emplace_back(
        cache == CacheState::unproven
            ? "The kernel's counters cannot show whether this mount was read cold."
            : "Eviction did not empty the cache: the files are in memory, mapped, or links to each "
              "other.");
  }
  return warnings;
}

}  // namespace feedbench

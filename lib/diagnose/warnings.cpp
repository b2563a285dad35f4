#include "diagnose/rules.h"
#include "feedbench/diagnose/thresholds.h"

namespace feedbench {

std::vector<const char*> warnings_of(const Result& result, const Pass& pass) {
  std::vector<const char*> warnings;
  const CacheState cache = pass.cache_state();
  if (pass.seconds > threshold::kOthersCpuSeconds &&
      pass.other_cpus > threshold::kOthersCpuShare * std::max(pass.usable_cpus, 1.0))
    warnings.emplace_back("cpus-disturbed");
  if (pass.reads_memory()) return warnings;
  if (!result.capabilities_of(pass.mount).is_cached_here) {
    warnings.emplace_back("cache-unseen");
    if (pass.retries.value_or(0) - pass.refusals.value_or(0) >
        threshold::kRefusedShare * pass.requests.value_or(0))
      warnings.emplace_back("requests-repeated");
    return warnings;
  }
  const Mount* mount = result.mount_of(pass.mount);
  if (cache != CacheState::warm &&
      ((mount != nullptr && mount->others_bytes_per_s) ||
       pass.other_bytes >
           std::max(threshold::kOthersByteShare * bytes_of(pass), threshold::kOthersBytes) ||
       pass.other_operations > std::max(threshold::kOthersByteShare * operations_of(pass),
                                        threshold::kOthersOperations)))
    warnings.emplace_back("device-disturbed");
  if (cache != CacheState::warm && pass.seconds < threshold::kShortestSeconds &&
      result.probe_of(pass.mount) != nullptr &&
      std::max(pass.iops_share, pass.bandwidth_share) > threshold::kHasRoom) {
    warnings.emplace_back("first-burst");
  }
  const auto trial = std::find_if(result.trials.begin(), result.trials.end(),
                                  [&](const Trial& one) { return one.reader == pass.reader; });
  const bool was_evicted = trial != result.trials.end() ? trial->cold : asks_for_cold(result);
  if (was_evicted && cache != CacheState::cold) {
    warnings.emplace_back(cache == CacheState::unproven ? "cold-unproven" : "not-evicted");
  }
  return warnings;
}

}  // namespace feedbench

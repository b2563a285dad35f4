#pragma once

#include "diagnose/evidence.h"

namespace feedbench {

struct Finding {
  Bottleneck bottleneck = Bottleneck::unclear;
  std::string sentence;
};

/// The finding of the first rule that holds.
Finding judge(const Evidence& evidence);

bool has_no_cpu_left(const Evidence& seen);

/// Whether a watched program sleeps on storage while CPUs are to be had.
bool sleeps_on_storage(const Evidence& evidence);
/// Likewise, or has reads in the mount's queue that no thread sleeps on.
bool waits_for_storage(const Evidence& evidence);

}  // namespace feedbench

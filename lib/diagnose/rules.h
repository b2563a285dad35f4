#pragma once

#include <span>

#include "diagnose/evidence.h"

namespace feedbench {

struct Rule {
  const char* id;  ///< Also that of its phrase. It stays from release to release.
  Bottleneck bottleneck;
  /// The figures that it goes by, if it holds.
  std::optional<Figures> (*test)(const Evidence& seen);
};

/// In their order of precedence.
std::span<const Rule> rules();

struct Finding {
  Bottleneck bottleneck;
  Statement statement;  ///< With the rule's id.
};

/// That of the first rule that holds.
Finding judge(const Evidence& evidence);

/// The ids of what may have bent the figures of `pass`, whose shares of the ceilings are set.
std::vector<const char*> warnings_of(const Result& result, const Pass& pass);

/// Writes the verdict and the advice of a watched program into `result`.
void diagnose_watched(Result& result, const Watched& watched);

bool has_no_cpu_left(const Evidence& seen);

/// Whether a watched program sleeps on storage while CPUs are to be had.
bool sleeps_on_storage(const Evidence& evidence);
/// Likewise, or has reads in the mount's queue that no thread sleeps on.
bool waits_for_storage(const Evidence& evidence);
/// Or sleeps on it just enough that a mount at its ceiling would be the limit.
bool may_wait_for_storage(const Evidence& evidence);
/// Whether it waits for CPUs that it and other programs fill together.
bool shares_full_cpus(const Evidence& seen);

}  // namespace feedbench

#pragma once

#include "feedbench/suite/suite.h"

namespace feedbench {

/// `options` with the defaults filled in. Throws UsageError now for what would fail only after the
/// probe.
RunOptions validated(RunOptions options);

}  // namespace feedbench

#pragma once

#include "suite/run_context.h"

/// The phases of a run around the table's passes, in their order.
namespace feedbench {

/// `options` with the defaults filled in. Throws UsageError now for what would fail only after the
/// probe.
RunOptions validated(RunOptions options);

/// Makes each reader's copies, and finds its rate with a short pass. Returns the images that those
/// passes loaded.
std::uint64_t run_pilots(RunContext& run);

/// Adds the passes that tell one bottleneck from another.
void run_diagnostics(RunContext& run);

/// Treats the samples as frames of cameras, and finds how many the machine holds.
void run_live_streams(RunContext& run);
/// The same for videos, each camera with a decoder of its own.
void run_cameras(RunContext& run);

}  // namespace feedbench

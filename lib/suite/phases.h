#pragma once

#include "suite/run_context.h"

/// The phases of a run around the table's passes, in their order.
namespace feedbench {

/// `options` with the defaults filled in. Throws UsageError now for what would fail only after the
/// probe.
RunOptions validated(RunOptions options);

/// Makes the samples of a workload smaller, and its step with them, where whole ones would not fit
/// the time, the scratch folder or the memory.
void shrink_to_fit(RunContext& run);

/// Makes a reader's copies, and finds its rate with a short pass. Returns the images of that pass.
std::uint64_t run_pilot(RunContext& run, ReaderSetup& setup);

/// Adds the pass that the verdict on its storage alone needs, if that is asked for.
void run_storage_pass(RunContext& run, const ReaderSetup& setup);

/// Adds the passes that tell one bottleneck from another.
void run_diagnostics(RunContext& run, const ReaderSetup& setup);

/// Where checkpoints go. Throws UsageError if there is no room for one.
std::string place_for_checkpoints(RunContext& run);
/// Writes them there while the first row's loader runs.
void run_checkpoints(RunContext& run, const std::string& place);

/// Treats the samples as frames of cameras, and finds how many the machine holds.
void run_live_streams(RunContext& run);
/// The same for videos, each camera with a decoder of its own.
void run_cameras(RunContext& run);

}  // namespace feedbench

#pragma once

#include "feedbench/suite/suite.h"

namespace feedbench {

/// Those of the presets.
std::vector<std::string> workload_names();

/// A preset, or else what the workload file or the saved result at that path holds. Throws
/// UsageError.
Workload find_workload(const std::string& name_or_path);

/// The options that repeat `workload` on synthetic data. Throws UsageError.
RunOptions options_for(const Workload& workload);
/// Likewise if it is WorkloadSettings::only_probe, without the folders.
ProbeRunOptions probe_options_for(const Workload& workload);

/// The settings that `options_for` and `probe_options_for` turn into these options.
WorkloadSettings settings_of(const RunOptions& options);
WorkloadSettings settings_of(const ProbeRunOptions& options);

/// What a few of the images or shards in `folders` are like, from about a second of reading. Unset
/// if none can be read.
std::optional<WorkloadData> describe_files_in(const std::vector<std::string>& folders);

}  // namespace feedbench

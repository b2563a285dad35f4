#pragma once

#include <string>

#include "feedbench/result/result.h"

namespace feedbench {

/// Strictly valid JSON in Google Benchmark's layout. It keeps names: pass `redacted(result)` to
/// hide them.
std::string to_json_text(const Result& result);

/// Reads what any release of `to_json_text` wrote. Throws UsageError, starting with `name`, for
/// anything else.
Result result_from_json(std::string_view text, const std::string& name);

/// `result_from_json` of a file.
Result load_result(const std::string& path);

/// As a workload file, without what has its default.
std::string to_json_text(const Workload& workload);

/// Reads a workload file, or takes the workload of a saved result. Throws UsageError, starting with
/// `name`, for a key that a workload file does not have, or a figure that no run could use.
Workload workload_from_json(std::string_view text, const std::string& name);

/// The numbers and flags at the top of each one's JSON, by their keys. Those that it lacks are
/// there too, as unknown.
Figures figures_by_key(const Probe& probe);
Figures figures_by_key(const Pass& pass);
Figures figures_by_key(const StorageVerdict& storage);

/// Each setting as JSON text, by its key.
std::map<std::string, std::string> texts_by_key(const WorkloadSettings& settings);

}  // namespace feedbench

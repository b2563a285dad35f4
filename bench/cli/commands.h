#pragma once

#include <string>
#include <vector>

#include "cli/outputs.h"
#include "feedbench/suite/suite.h"

namespace feedbench {

using Arguments = std::vector<std::string>;

// Each returns the exit status, or throws UsageError (status 2) or Error (status 1).
int run_command(const Arguments& arguments);
int probe_command(const Arguments& arguments);
/// What it does once its flags are parsed.
int probe_and_report(ProbeRunOptions options, const Flags& flags, const Outputs& outputs);
int check_command(const Arguments& arguments);
int prepare_command(const Arguments& arguments);
int synth_command(const Arguments& arguments);
int report_command(const Arguments& arguments);
int compare_command(const Arguments& arguments);
int watch_command(const Arguments& arguments);
int speedup_command(const Arguments& arguments);

}  // namespace feedbench

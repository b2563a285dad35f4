#pragma once

#include <string>

#include "feedbench/result/result.h"

namespace feedbench {

/// The machine as local files describe it. `root` prefixes /proc and /sys, for saved trees.
Machine describe_machine(const std::string& root = "");

/// What this process could allocate now: free memory, or its cgroup's limit if that is lower.
double available_memory_bytes();

/// The same, less what its cgroup's processes hold already.
double spare_memory_bytes();

/// The machine's memory, or a cgroup's limit if that is lower.
double usable_memory_bytes();

/// The same for all processes on this machine until it restarts, in containers too.
std::string boot_id();

}  // namespace feedbench

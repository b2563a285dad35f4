#pragma once

#include "prepare/output.h"

namespace feedbench {

/// Everything that decides the output's layout, so that a rerun can tell whether it is the same
/// job.
std::string recipe_of(const Dataset& source, const PrepareOptions& options);

/// For each unit, a number that changes with what would be stored of it: the size and the time of
/// its file, and its first sample's label and fields.
std::vector<std::uint64_t> stamps_of(const ConversionJob& job);

}  // namespace feedbench

#pragma once

#include "feedbench/store/store.h"

namespace feedbench {

/// The paths that a shell would make of `path`, with braces and then wildcards. A path that exists
/// stands for itself, and so does one that matches nothing. Throws Error.
std::vector<std::string> expand_pattern(const Store& store, const std::string& given);

}  // namespace feedbench

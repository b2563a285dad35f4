#pragma once

#include "report/content.h"

namespace feedbench {

/// A row for each of `cameras`, of which there is at least one.
Section cameras_section(const std::vector<LiveStreams>& cameras);

}  // namespace feedbench

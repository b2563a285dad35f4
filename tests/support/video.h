#pragma once

#include <iostream>

#include "feedbench/readers/video.h"
#include "support/catch.h"

namespace feedbench::test {

/// In a build that cannot write it, as the static one. It then says so.
inline bool skips_video() {
  const std::string why = why_no_video_writer();
  if (why.empty()) return false;
  std::cerr << "SKIPPED video: " << why << "\n";
  SUCCEED();
  return true;
}

}  // namespace feedbench::test

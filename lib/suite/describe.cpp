#include <archive.h>
#include <fmt/format.h>

#include <array>
#include <boost/version.hpp>
#include <ctime>

#include "feedbench/host/machine.h"
#include "feedbench/suite/suite.h"

#include <hwy/highway.h>
#include <isa-l.h>

namespace feedbench {

std::string version() { return FEEDBENCH_VERSION; }

Result describe_this_run() {
  Result result;
  result.version = version();
  const std::time_t now = std::time(nullptr);
  std::tm utc{};
  std::array<char, 32> date{};
  result.date.assign(date.data(),
                     std::strftime(date.data(), date.size(), "%FT%T+00:00", gmtime_r(&now, &utc)));

  result.machine = describe_machine();
  result.machine.simd = simd_target();
  result.machine.build_type = FEEDBENCH_BUILD_TYPE;
  auto& libraries = result.machine.libraries;
  libraries["compiler"] = __VERSION__;
  libraries["libjpeg-turbo"] = libjpeg_turbo_version();
  libraries["Highway"] = fmt::format("{}.{}.{}", HWY_MAJOR, HWY_MINOR, HWY_PATCH);
  libraries["ISA-L"] =
      fmt::format("{}.{}.{}", ISAL_MAJOR_VERSION, ISAL_MINOR_VERSION, ISAL_PATCH_VERSION);
  libraries["Boost"] = fmt::format("{}.{}", BOOST_VERSION / 100000, BOOST_VERSION / 100 % 1000);
  libraries["libarchive"] = ARCHIVE_VERSION_ONLY_STRING;
  if (!opencv_version().empty()) libraries["OpenCV"] = opencv_version();
  return result;
}

}  // namespace feedbench

#pragma once

#include <optional>
#include <string>

namespace feedbench::hub {

/// The parts of "hf://datasets/OWNER/NAME[@REVISION]/PATH".
struct HubAddress {
  /// Unset if it names no data set.
  static std::optional<HubAddress> parse(std::string_view path);

  /// With a slash at its end, and none in its revision.
  std::string root() const;

  std::string repository;
  std::string revision;  ///< Empty for the default branch.
  std::string path;
};

}  // namespace feedbench::hub

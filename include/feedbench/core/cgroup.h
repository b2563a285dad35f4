#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace feedbench {

/// The limits that cgroup v1 or v2 puts on a process. An ancestor's limit applies too.
class Cgroup {
 public:
  explicit Cgroup(const std::string& root = "", const std::string& pid = "self");

  std::optional<double> cpu_quota() const;
  std::optional<double> memory_limit_bytes() const;
  /// Total time for which a quota has held the group back.
  double throttled_seconds() const;

 private:
  std::vector<std::string> cpu_folders_;
  std::vector<std::string> memory_folders_;
};

}  // namespace feedbench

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
  /// What is left under the limits, if the page cache gives way.
  std::optional<double> spare_memory_bytes() const;
  /// The total length of the quota's periods in which it ran out. The kernel's own throttled time
  /// is summed over CPUs, and so is no share of wall time.
  double throttled_seconds() const;
  /// The folder of the nearest group whose block I/O is counted; empty if there is none.
  std::string io_folder() const;

 private:
  std::vector<std::string> cpu_folders_;
  std::vector<std::string> memory_folders_;
  std::vector<std::string> io_folders_;
};

}  // namespace feedbench

#pragma once

#include <map>
#include <string>
#include <vector>

namespace feedbench {

/// What Google Benchmark's flags ask of a run. They are read here, since its own flags and its list
/// of benchmarks belong to the program that we are linked into.
struct BenchmarkFlags {
  /// Throws UsageError for a flag that Google Benchmark does not know.
  BenchmarkFlags(const std::vector<std::string>& flags, int usual_repetitions);

  /// As Google Benchmark lists it.
  static std::string full_name(const std::string& name) {
    return name + "/iterations:1/manual_time";
  }
  /// Whether the filter lets a case of this name run.
  bool selects(const std::string& name) const;

  std::string filter;
  int repetitions;
  bool only_lists = false;
  bool shuffles = false;
  std::map<std::string, std::string>
      context;  ///< The machine's, and the user's. Values are JSON text.
};

}  // namespace feedbench

#pragma once

#include "feedbench/result/result.h"

namespace feedbench {

/// A bound on a figure of a StorageVerdict, of a probe or of a mount's first row, by its JSON key.
class Requirement {
 public:
  /// What a job is going to measure.
  struct Scope {
    bool rows = true;
    bool probes = true;
    bool writes = true;
    bool accelerator = true;
  };

  /// From text such as "iops>=3000" or "bytes_per_s>1.5G". Throws UsageError.
  explicit Requirement(const std::string& text);

  /// Throws UsageError if such a job cannot give its figure.
  void check_within(const Scope& scope) const;

  /// A line for each mount on which it does not hold, or on which the figure is unknown.
  std::vector<std::string> failures(const Result& result) const;

 private:
  enum class Owner : std::uint8_t { storage, probe, row };

  Figure figure_on(const Result& result, const std::string& mount) const;
  bool holds(double value) const;

  std::string text_;
  std::string key_;
  std::string relation_;
  double bound_ = 0;
  Owner owner_ = Owner::row;
};

}  // namespace feedbench

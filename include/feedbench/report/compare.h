#pragma once

#include <optional>
#include <string>
#include <vector>

#include "feedbench/result/result.h"

namespace feedbench {

/// B over A, for one figure where more is better: a rate.
struct Ratio {
  std::string name;
  double a = 0;
  double b = 0;
  double ratio = 0;
  /// Half the width of its 95% interval, as a share of it; unset without repetitions on both sides.
  std::optional<double> uncertainty;
  bool is_ceiling = false;  ///< A mount's figure, not a row of the table.

  bool within_noise() const;
};

struct Difference {
  std::string what;
  std::string a;
  std::string b;

  bool operator==(const Difference&) const = default;
};

struct Comparison {
  std::vector<std::string> summary;
  std::vector<Ratio> ratios;
  std::vector<Difference> differences;  ///< Between the machines and the settings.
  std::vector<std::string> warnings;    ///< Where the work itself differed.
  Verdict verdict_a;
  Verdict verdict_b;
  std::size_t baselines = 1;  ///< The results in A.
};

/// Pairs rows by reader and batch size, and mounts by their order. If no rows pair, as with a
/// user's own loader, the first row of the side with fewer is set beside each of the other's
/// readers.
Comparison compare(const Result& a, const Result& b);

/// With one earlier result or more as A. Each figure of A is their median, and its uncertainty
/// comes from how much they differ. `verdict_a` is that of the last.
Comparison compare(const std::vector<Result>& baseline, const Result& b);

std::string to_json_text(const Comparison& comparison);

std::string terminal_report(const Comparison& comparison, bool colour = false);
std::string markdown_report(const Comparison& comparison);

}  // namespace feedbench

#pragma once

#include <string>
#include <vector>

#include "feedbench/result/result.h"

/// Pure functions from a Result to text. Names stay text in every format. They show what they are
/// given: pass `redacted(result)` for a report that will be shared.
namespace feedbench {

/// Fits 80 columns. Has escape codes only with `colour`. The details are those that Markdown folds
/// away.
std::string terminal_report(const Result& result, bool colour = false, bool with_details = false);

/// For a GitHub issue.
std::string markdown_report(const Result& result);

/// One file that needs no network and runs no script.
std::string html_report(const Result& result);

/// One row per pass; or without any, per probe.
std::string csv_report(const Result& result);

/// For node_exporter's textfile collector.
std::string prometheus_report(const Result& result);

/// A job file with which fio shows the ceilings of the probes.
std::string fio_report(const Result& result);

struct Chart {
  std::string name;  ///< Fit for a file name, such as "batch-time".
  std::string caption;
  std::string svg;  ///< A whole document, for light and dark backgrounds.
};

/// The charts of the HTML report.
std::vector<Chart> charts_of(const Result& result);

}  // namespace feedbench

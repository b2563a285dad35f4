#pragma once

#include "cli/flags.h"
#include "feedbench/result/result.h"

namespace feedbench {

/// The reports that a command was asked to save.
struct Outputs {
  void add_flags(Flags& flags);

  /// Throws UsageError now for a file that could not be written after a minute of measuring.
  void check() const;

  /// Saves the reports, without names unless they are to be kept. One that fails is named, and
  /// costs no other.
  [[nodiscard]] bool save(const Result& result) const;
  /// Prints the terminal report, unless another is going to standard output.
  void print(const Result& result) const;

  std::string json;
  std::string markdown;
  std::string html;
  std::string csv;
  std::string text;
  std::string charts;
  bool keep_names = false;
  bool details = false;
};

/// Throws UsageError unless `path` is empty, "-", or can be written.
void check_output(const std::string& path);

/// "-" is standard output. A regular file is replaced only once the new one is whole. A failure is
/// named, and gives false.
[[nodiscard]] bool try_to_write(const std::string& path, const std::string& content);

}  // namespace feedbench

#pragma once

#include "cli/flags.h"
#include "feedbench/report/requirement.h"

namespace feedbench {

/// The reports that a command was asked to save.
struct Outputs {
  void add_flags(Flags& flags);
  /// --require.
  void add_gate(Flags& flags);

  /// Throws UsageError now for a file that could not be written after a minute of measuring, and
  /// for what a job of that `scope` cannot give.
  void check(const Requirement::Scope& scope = {}) const;

  /// Saves the reports, without names unless they are to be kept. One that fails is named, and
  /// costs no other.
  [[nodiscard]] bool save(const Result& result) const;
  /// Prints the terminal report, unless another is going to standard output.
  void print(const Result& result) const;
  /// Names each requirement that does not hold.
  [[nodiscard]] bool passes_gate(const Result& result) const;
  /// All three. Returns the exit status.
  int deliver(const Result& result) const;

  std::string json;
  std::string markdown;
  std::string html;
  std::string csv;
  std::string text;
  std::string charts;
  std::string prometheus;
  std::string fio;
  std::vector<Requirement> requirements;
  bool keep_names = false;
  bool prints_to_stderr = false;
  bool details = false;
};

/// Throws UsageError unless `path` is empty, "-", or can be written.
void check_output(const std::string& path);

/// "-" is standard output. A regular file is replaced only once the new one is whole. A failure is
/// named, and gives false.
[[nodiscard]] bool try_to_write(const std::string& path, const std::string& content);

}  // namespace feedbench

#pragma once

#include <cstdint>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>

namespace feedbench {

/// The work ran and failed: an I/O error, or a bad sample that the caller chose not to skip.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// The work could not start: a wrong option, a missing path, or nothing to load.
class UsageError : public Error {
 public:
  using Error::Error;
};

/// What is wrong with one sample or one stretch of a shard.
struct Problem {
  std::string path;
  std::optional<std::uint64_t> offset;  ///< In a shard; counts inflated bytes if it is compressed.
  std::string reason;
  bool skipped = true;  ///< False for a warning: nothing was lost.
  int read_error = 0;   ///< An errno value, if the sample could not be read.

  bool operator==(const Problem&) const = default;
};

/// "path at byte N: reason", safe to print.
std::string describe(const Problem& problem);

/// The system's text for an errno value.
std::string errno_text(int code);

/// Throws Error("path: cannot ACTION: <errno text>") for the current errno.
[[noreturn]] void throw_errno(std::string_view path, std::string_view action);

}  // namespace feedbench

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
  /// A shard gave nothing, or only a part. Any number of samples may be gone with it.
  bool is_loss = false;

  bool operator==(const Problem&) const = default;
};

/// "path at byte N: reason", safe to print.
std::string describe(const Problem& problem);

/// How far a failed call reaches.
enum class Fault : std::uint8_t {
  file,      ///< As with an errno value: a loader may skip the sample.
  store,     ///< Such as an outage. Skipping would lose any number of samples, so it ends the work.
  settings,  ///< Likewise, and the user can mend it: a wrong key, say.
};

/// A code that goes wherever an errno value does, for a cause that has none. Each text is kept for
/// good, so it names no file.
int error_code_of(Fault fault, const std::string& cause);
/// A UsageError is a fault of the settings, and any other one of the store.
int error_code_of(const std::exception& thrown);
Fault fault_of(int code);

/// The text for an errno value, or for a code from `error_code_of`.
std::string errno_text(int code);

/// Throws Error("path: cannot ACTION: <errno text>") for the current errno: a UsageError for a
/// fault of the settings.
[[noreturn]] void throw_errno(std::string_view path, std::string_view action);

}  // namespace feedbench

#pragma once

#include <functional>

#include "watch/startup_folder.h"

namespace feedbench {

/// The Python hook, and the file that it reports into.
class Hook {
 public:
  /// Throws Error if there is no place for it.
  Hook();

  const StartupFolder& folder() const { return folder_; }

  /// Calls `each` for every whole line that has come since the last call.
  void read_lines(const std::function<void(std::string_view line)>& each);

 private:
  StartupFolder folder_;
  Descriptor events_;
  std::string unfinished_line_;
  std::uint64_t read_bytes_ = 0;
};

}  // namespace feedbench

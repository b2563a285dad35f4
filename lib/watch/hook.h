#pragma once

#include <functional>

#include "feedbench/prepare/scratch.h"

namespace feedbench {

/// Not the home folder if there is another, since on a cluster that is the slow mount itself.
std::string temporary_folder();

/// The Python hook, unpacked into a scratch folder, and the file that it reports into.
class Hook {
 public:
  /// Throws Error if there is no place for it.
  Hook();

  const std::string& folder() const { return folder_.path(); }
  /// This process's environment, with the hook first on PYTHONPATH.
  std::vector<std::string> environment() const;

  /// Calls `each` for every whole line that has come since the last call.
  void read_lines(const std::function<void(std::string_view line)>& each);

 private:
  Scratch folder_;
  Descriptor events_;
  std::string unfinished_line_;
  std::uint64_t read_bytes_ = 0;
};

}  // namespace feedbench

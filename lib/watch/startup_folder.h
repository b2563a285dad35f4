#pragma once

#include "feedbench/prepare/scratch.h"

namespace feedbench {

/// Not the home folder if there is another, since on a cluster that is the slow mount itself.
std::string temporary_folder();

std::vector<std::string> own_environment();

/// Our sitecustomize.py and what it imports, unpacked into a scratch folder. The other files that
/// are put there tell it what to start.
class StartupFolder {
 public:
  /// Throws Error if there is no place for it.
  StartupFolder();

  const std::string& path() const { return folder_.path(); }
  std::vector<std::string> first_on_python_path(const std::vector<std::string>& environment) const;

 private:
  Scratch folder_;
};

}  // namespace feedbench

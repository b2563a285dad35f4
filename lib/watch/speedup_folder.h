#pragma once

#include <filesystem>

#include "feedbench/watch/speedup.h"
#include "watch/startup_folder.h"

namespace feedbench {

/// Has each Python that starts with it on its path install feedbench.speedup.
class SpeedupFolder : public StartupFolder {
 public:
  explicit SpeedupFolder(Speedup speedup) {
    write_file(path() + (speedup == Speedup::exact ? "/exact" : "/approximate"), {});
  }

  bool has_spoken() const {
    std::error_code absent;
    return std::filesystem::exists(path() + "/spoken", absent);
  }
};

}  // namespace feedbench

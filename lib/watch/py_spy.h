#pragma once

#include <string_view>

#include "feedbench/prepare/scratch.h"
#include "feedbench/result/training.h"

namespace feedbench {

/// py-spy, recording the Python stacks of a process tree without pausing it.
class PySpy {
 public:
  /// Throws Error if it is not on the PATH.
  explicit PySpy(int pid);
  PySpy(const PySpy&) = delete;
  PySpy& operator=(const PySpy&) = delete;
  ~PySpy() { finish(); }

  /// Its stacks, in its raw format. Empty if it could not read the process.
  std::string finish();

 private:
  Scratch folder_;
  int spy_ = 0;
};

/// What those stacks say of the loop that waits most. Unset if none was seen to ask for a batch.
std::optional<OutsideLoop> loop_in_stacks(std::string_view stacks);

}  // namespace feedbench

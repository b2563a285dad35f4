#pragma once

#include <memory>
#include <string>
#include <vector>

#include "feedbench/core/wait_probe.h"
#include "feedbench/result/result.h"

namespace feedbench {

struct MeasurementOptions {
  std::string name = "own";  ///< The row's reader.
  /// What the loader reads. Without it there is no storage evidence.
  std::vector<std::string> data;
  bool cold = false;   ///< Evict `data` before each pass.
  bool probe = false;  ///< Measure the mount's ceilings, which a storage verdict needs.
  int workers = 0;     ///< The loader's threads or processes. 0: the usable CPUs.
};

/// Gives a loader that is not ours the same evidence, verdict and reports. It counts the CPU time
/// and the I/O of this process and its children. One thread uses it. Calls throw UsageError or
/// Error.
class Measurement {
 public:
  explicit Measurement(MeasurementOptions options);
  ~Measurement();

  /// Evicts if asked to, and starts the clock. Start the loader after this, so that prefetching
  /// earns no credit. The probe is valid until `end_pass`.
  WaitProbe& begin_pass();
  void end_pass();

  /// The passes so far, diagnosed.
  Result result();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace feedbench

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
  bool cold = false;          ///< Evict `data` before each pass.
  bool probe = false;         ///< Measure the mount's ceilings, which a storage verdict needs.
  int workers = 0;            ///< The loader's threads or processes. 0: the usable CPUs.
  double step_ms = 0;         ///< What the loop spends on each batch, if you emulate a step.
  std::uint64_t samples = 0;  ///< In an epoch, if `data` is only a part of it.
  const TimeSource* clock = &TimeSource::real();
};

/// One pass of the loader after a change. The first pass of a Measurement is the one to beat.
struct TrialOptions {
  Trial trial;  ///< With steps, it becomes measured advice.
  int workers = 1;
  std::vector<std::string> files;  ///< The images that it reads; empty if they are not known.
  bool cold = false;               ///< Evict them first.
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
  WaitProbe& begin_trial(const TrialOptions& options);
  void end_pass();

  /// For the report. It must hold no names.
  void note(const std::string& line);

  /// The passes so far, diagnosed.
  Result result();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace feedbench

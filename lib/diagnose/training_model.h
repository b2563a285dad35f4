#pragma once

#include "diagnose/evidence.h"

namespace feedbench {

/// Predicts a watched DataLoader's rate after a change. Each worker makes one image at a time, on a
/// CPU or asleep; all share the CPUs with the loop; and the loop takes no more than its step
/// allows.
class TrainingModel {
 public:
  /// What a change can alter. Times are seconds per image.
  struct Setup {
    int workers = 0;  ///< Of each rank.
    double cpus = 0;
    double rivals = 0;  ///< Threads that want those CPUs too: other programs', and any that spin.
    double cpu_seconds = 0;
    double read_seconds = 0;       ///< Asleep on storage,
    double elsewhere_seconds = 0;  ///< and on anything else.
    double restart_seconds = 0;
    std::optional<double> iops_rate;  ///< The images per second that each ceiling allows.
    std::optional<double> bandwidth_rate;
  };

  /// `evidence` has a loop whose batches were timed.
  TrainingModel(const Evidence& evidence, const Evidence::Loop& loop);

  const Setup& now() const { return now_; }
  /// Never more above the rate that was seen than the model's own rate for `now` explains.
  double rate(Setup setup) const;

  /// The fewest workers for each rank that get about all that the rest of `setup` allows.
  int enough_workers(const Setup& setup) const;
  /// The CPUs that keep the step fed.
  double enough_cpus() const;

 private:
  double modelled_rate(const Setup& setup) const;
  double handover_seconds(const Setup& setup) const;
  double cpu_rate(const Setup& setup) const;
  double worker_rate(const Setup& setup) const;

  const Training& training_;
  double demand_;
  double free_cpus_;
  Setup now_;
  double all_cpu_seconds_;  // Per image, the loop's own included.
  // What is delivered, of what the workers' time allows, and of what the CPUs' time does.
  double worker_efficiency_;
  double cpu_efficiency_;
};

}  // namespace feedbench

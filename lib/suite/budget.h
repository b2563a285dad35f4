#pragma once

#include <cstdint>

namespace feedbench {

/// How a run's time is shared out. Pure: it reads no clock, and is told what has been spent.
class TimeBudget {
 public:
  struct Request {
    double seconds = 0;  ///< The user's budget. 0: ours.
    int passes = 1;      ///< Of the table.
    double sustain_seconds = 0;
    bool probes = true;
    int ranks = 1;
    int threads = 1;  ///< Of each rank.
  };

  /// What one pass of the table will be like.
  struct PassOutlook {
    double images_per_s = 0;  ///< Of all ranks, without an accelerator.
    int batch = 1;
    double step_seconds = 0;  ///< 0 without an accelerator.
    bool slow_storage = false;
    bool waits_for_storage = false;
  };

  explicit TimeBudget(const Request& request) : request_(request) {}

  /// Our own budget is longer from then on.
  void allow_for_slow_storage() { slow_storage_ = true; }

  double total_seconds() const;
  double seconds_left(double spent_seconds) const;

  double probe_seconds() const;
  /// For making the samples in memory. Resizing and synthesising are `costly`.
  double sampling_seconds(bool costly) const;
  double copying_seconds(bool slow_storage) const;

  /// For the passes that find a reader's rate, and the decoder's.
  double pilot_seconds(bool slow_storage) const;
  double request_pilot_seconds() const;
  double decode_pilot_seconds() const;
  /// A shorter pilot cannot tell waiting from starting up.
  double telling_pilot_seconds() const;

  /// For the diagnostic passes. `native`: of the data as the user has it.
  double io_only_seconds(bool slow_storage, bool native) const;
  double deeper_seconds(bool slow_storage) const;
  double decode_only_seconds() const;
  double pytorch_seconds(bool slow_storage) const;

  /// How long the pass should take if there is time.
  double wanted_seconds(const PassOutlook& pass) const;
  /// How many copies are enough for such passes.
  double copies_wanted(const PassOutlook& pass) const;
  /// The time that each of the remaining passes can have. Removing the copies at the end may take
  /// as long as writing them did.
  double seconds_per_pass(double spent_seconds, double writing_seconds, int passes_left) const;
  /// The samples of all ranks for a pass that can have `allowed_seconds`.
  std::uint64_t samples_for(const PassOutlook& pass, double allowed_seconds) const;

 private:
  double scale() const;
  double rate_of(const PassOutlook& pass) const;
  double seconds_at(double images_per_s, const PassOutlook& pass, bool slow_storage) const;

  Request request_;
  bool slow_storage_ = false;
};

}  // namespace feedbench

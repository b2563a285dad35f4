#pragma once

#include <cstdint>

namespace feedbench {

/// What a step takes in a default run. Slow storage gets longer, to outlast a first burst.
struct FixedCost {
  double seconds;
  double slow_seconds = seconds;
};

namespace cost {
inline constexpr FixedCost kSampling{0.7};
inline constexpr FixedCost kResizing{2};  ///< Or synthesising.
inline constexpr FixedCost kCopying{2, 8};
inline constexpr FixedCost kCopyingWithoutProbe{4, 8};  ///< The mount may be slow, unknown to us.
inline constexpr FixedCost kPilot{0.25, 0.8};
inline constexpr FixedCost kRequestPilot{2};  ///< Starting and ending take a few round trips.
inline constexpr FixedCost kDecodePilot{0.2};
inline constexpr FixedCost kTellingPilot{
    0.15};  ///< A shorter one cannot tell waiting from starting.
inline constexpr FixedCost kIoOnly{0.3, 2};
inline constexpr FixedCost kNativeIoOnly{0.6, 2};  ///< Of the data as the user has it.
inline constexpr FixedCost kDecodeOnly{1};
inline constexpr FixedCost kReadingBack{0.5};
inline constexpr FixedCost kStorage{1.5, 4};
inline constexpr FixedCost kOtherDiagnostic{1.5, 2};
}  // namespace cost

/// How a run's time is shared out. Pure: it reads no clock, and is told what has been spent.
class TimeBudget {
 public:
  struct Request {
    double seconds = 0;  ///< The user's limit, besides `sustain_seconds`. 0: our budget.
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
  /// For writing the copies of one of `readers`, if they are not enough before.
  double copying_seconds(int readers, bool slow_storage) const;
  /// What is held back for the end. Removing the copies may take as long as writing them did.
  double closing_seconds(double writing_seconds) const;
  /// Under a time limit, the steps before the table leave it this much.
  double table_seconds() const;
  double seconds_for(FixedCost cost, bool slow_storage = false) const {
    return (slow_storage ? cost.slow_seconds : cost.seconds) * scale();
  }

  /// Images per second, with the accelerator.
  double rate_of(const PassOutlook& pass) const;
  /// How long the pass should take if there is time.
  double wanted_seconds(const PassOutlook& pass) const;
  /// How many copies are enough for such passes.
  double copies_wanted(const PassOutlook& pass) const;
  /// The time that each of the remaining passes can have.
  double seconds_per_pass(double spent_seconds, double writing_seconds, int passes_left) const;
  /// The samples of all ranks for a pass that can have `allowed_seconds`.
  std::uint64_t samples_for(const PassOutlook& pass, double allowed_seconds) const;

 private:
  double scale() const;
  double seconds_at(double images_per_s, const PassOutlook& pass, bool slow_storage) const;

  Request request_;
  bool slow_storage_ = false;
};

}  // namespace feedbench

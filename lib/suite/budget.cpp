#include "suite/budget.h"

#include <algorithm>

#include "feedbench/core/clock.h"

namespace feedbench {
namespace {

// A default run has 24 passes, and about 20 s of probing, copying and diagnosing.
constexpr double kDefaultSeconds = 54;
constexpr double kSlowStorageSeconds = 150;
constexpr double kDefaultPasses = 24;

// Fixed costs scale with the user's budget, until they would learn nothing more.
constexpr double kLargestScale = 4;
constexpr double kProbe = 6;

// The verdict needs the ceilings, so a small budget gives the probe up to this share.
constexpr double kProbeShare = 1.0 / 3;
// With few readers, the copies of each can be large enough for fast storage.
constexpr double kCopyingShare = 0.2;
constexpr double kTableShare = 0.25;

// A pass is well past being `short`, at 1 s and 8 batches. With an accelerator it has the 20
// iterations that the verdict speaks of.
constexpr double kPassSeconds = 1.5;
constexpr double kSlowPassSeconds = 3;
constexpr int kPassBatches = 9;
constexpr int kPassSteps = 21;

// The least that a pass gets, even past our own budget: enough for a rate, for a verdict on slow
// storage, to fill every thread, and for an accelerator's utilisation to show.
constexpr double kShortestPassSeconds = 0.1;
constexpr double kShortestSlowPassSeconds = 1.6;
constexpr int kFewestSamplesPerThread = 4;
constexpr int kFewestSteps = 4;
// A pass of more batches than this is cut to whole ones.
constexpr std::uint64_t kWholeBatchesFrom = 8;

// Shares of the budget that are held back: for the last look at the ceilings, and at most for
// removing the copies.
constexpr double kClosingShare = 0.02;
constexpr double kLargestRemovalShare = 0.16;
// The rest of a pass's time goes to evicting and starting.
constexpr double kTimedShare = 0.92;

// Copies are made for a rate that is only an estimate, and for no pass longer than this many even
// shares of the budget.
constexpr double kCopyMargin = 1.15;
constexpr double kLongestPassShares = 4;

}  // namespace

double TimeBudget::total_seconds() const {
  if (request_.seconds > 0) return request_.seconds + request_.sustain_seconds;
  return (slow_storage_ ? kSlowStorageSeconds : kDefaultSeconds) *
             std::max(request_.passes / kDefaultPasses, 1.0) +
         request_.sustain_seconds;
}

double TimeBudget::seconds_left(double spent_seconds) const {
  return std::max(total_seconds() - spent_seconds, 0.0);
}

double TimeBudget::scale() const {
  return request_.seconds > 0 ? std::min(request_.seconds / kDefaultSeconds, kLargestScale) : 1;
}

double TimeBudget::probe_seconds() const {
  return std::max(kProbe * scale(),
                  std::min(kProbeShare * (total_seconds() - request_.sustain_seconds), kProbe));
}

double TimeBudget::copying_seconds(int readers, bool slow_storage) const {
  return std::max(
      seconds_for(request_.probes ? cost::kCopying : cost::kCopyingWithoutProbe, slow_storage),
      ratio(kCopyingShare * (request_.seconds > 0 ? request_.seconds : kDefaultSeconds), readers));
}

double TimeBudget::closing_seconds(double writing_seconds) const {
  return kClosingShare * total_seconds() +
         std::min(writing_seconds, kLargestRemovalShare * total_seconds());
}

double TimeBudget::table_seconds() const { return kTableShare * request_.seconds; }

double TimeBudget::rate_of(const PassOutlook& pass) const {
  if (pass.step_seconds <= 0) return pass.images_per_s;
  return std::min(pass.images_per_s, pass.batch * request_.ranks / pass.step_seconds);
}

double TimeBudget::seconds_at(double images_per_s, const PassOutlook& pass,
                              bool slow_storage) const {
  const int batches = pass.step_seconds > 0 ? kPassSteps : kPassBatches;
  return std::max((slow_storage ? kSlowPassSeconds : kPassSeconds) * std::max(scale(), 1.0),
                  ratio(batches * pass.batch, images_per_s));
}

double TimeBudget::wanted_seconds(const PassOutlook& pass) const {
  return seconds_at(rate_of(pass), pass, pass.slow_storage);
}

double TimeBudget::copies_wanted(const PassOutlook& pass) const {
  // Without a probe, the mount may be slow. The diagnostic passes have no accelerator to hold them
  // back.
  const double wanted = seconds_at(pass.images_per_s, pass, pass.slow_storage || !request_.probes);
  return kCopyMargin * pass.images_per_s *
         std::min(wanted, kLongestPassShares * total_seconds() / request_.passes);
}

double TimeBudget::seconds_per_pass(double spent_seconds, double writing_seconds,
                                    int passes_left) const {
  return kTimedShare *
         ratio(seconds_left(spent_seconds + closing_seconds(writing_seconds)), passes_left);
}

std::uint64_t TimeBudget::samples_for(const PassOutlook& pass, double allowed_seconds) const {
  const double shortest =
      pass.waits_for_storage && pass.slow_storage ? kShortestSlowPassSeconds : kShortestPassSeconds;
  const double seconds = std::min(wanted_seconds(pass), std::max(allowed_seconds, shortest));
  const int fewest =
      request_.ranks * std::max(kFewestSamplesPerThread * request_.threads,
                                pass.step_seconds > 0 ? kFewestSteps * pass.batch : 0);
  const auto samples =
      static_cast<std::uint64_t>(std::max<double>(rate_of(pass) * seconds, fewest));
  const auto batch = static_cast<std::uint64_t>(pass.batch);
  return samples > kWholeBatchesFrom * batch ? samples - samples % batch : samples;
}

}  // namespace feedbench

#include <algorithm>

#include "suite/phases.h"

namespace feedbench {
namespace {

// A pilot whose threads and CPUs are both less busy than this waits for storage.
constexpr double kBusyPilotShare = 0.6;
// Where neither the decoder nor the mount sets a rate, copies are made for as long as allowed.
constexpr double kUnboundedRate = 1e9;

class Pilots {
 public:
  explicit Pilots(RunContext& run) : run_(run), options_(run.options) {}

  void prepare(ReaderSetup& setup) {
    double copies = 0;
    if (setup.origin == ReaderSetup::Origin::copies && setup.recoding != Recoding::ycbcr &&
        run_.input.asked_samples() == 0) {
      auto outlook = run_.outlook_for(
          setup, *std::max_element(options_.batches.begin(), options_.batches.end()));
      const double decoding = decode_rate(setup);
      outlook.images_per_s = std::min(decoding, run_.storage_rate(setup));
      copies = run_.budget.copies_wanted(outlook);
      // The pilot starts low, since it grows but does not shrink.
      if (options_.probe) setup.images_per_s = outlook.images_per_s / 2;
    }
    run_.readers.prepare(
        setup, copies,
        run_.budget.seconds_for(options_.probe ? cost::kCopying : cost::kCopyingWithoutProbe,
                                run_.is_on_slow_storage(setup)));
  }

  std::uint64_t find_rate(ReaderSetup& setup) {
    run_.progress("trying " + setup.source.name);
    const double seconds = run_.budget.seconds_for(
        setup.source.capabilities().counts_requests ? cost::kRequestPilot : cost::kPilot,
        run_.is_on_slow_storage(setup));
    const Pass pilot =
        run_.runner.run_for(setup.source, spec_for(setup), seconds, setup.images_per_s);
    setup.images_per_s = pilot.images_per_s();
    setup.waits_for_storage =
        pilot.cache_state() != CacheState::warm &&
        pilot.seconds > run_.budget.seconds_for(cost::kTellingPilot) &&
        pilot.working_share() < kBusyPilotShare &&
        pilot.cpu_seconds < kBusyPilotShare * pilot.seconds * pilot.usable_cpus;
    return pilot.images;
  }

 private:
  PassSpec spec_for(const ReaderSetup& setup) const {
    return run_.spec_for(setup, PassRole::pilot, options_.batches[0]);
  }

  double decode_rate(const ReaderSetup& setup) {
    const auto [known, is_new] = decode_rates_.try_emplace(setup.recoding, kUnboundedRate);
    if (is_new && decodes_images(options_.loader.decoder)) {
      const Pass pilot = run_.runner.run_for(run_.readers.in_memory(setup), spec_for(setup),
                                             run_.budget.seconds_for(cost::kDecodePilot));
      known->second = pilot.images_per_s();
    }
    return known->second;
  }

  RunContext& run_;
  const RunOptions& options_;
  std::map<Recoding, double> decode_rates_;
};

}  // namespace

std::uint64_t run_pilots(RunContext& run) {
  const bool needs_rates = run.options.samples == 0 || run.options.probe || run.options.streams > 0;
  Pilots pilots(run);
  std::uint64_t images = 0;
  for (ReaderSetup& setup : run.readers.setups()) {
    pilots.prepare(setup);
    if (needs_rates) images += pilots.find_rate(setup);
    if (run.is_on_slow_storage(setup)) run.budget.allow_for_slow_storage();
  }
  return images;
}

}  // namespace feedbench

#include <fmt/format.h>

#include <algorithm>

#include "feedbench/core/text.h"
#include "feedbench/host/machine.h"
#include "suite/phases.h"

namespace feedbench {
namespace {

// A pilot whose threads and CPUs are both less busy than this waits for storage.
constexpr double kBusyPilotShare = 0.6;
// Where neither the decoder nor the mount sets a rate, copies are made for as long as allowed.
constexpr double kUnboundedRate = 1e9;

// A workload's copies should last for this many steps, and be this many.
constexpr double kWantedSteps = 22;
constexpr double kWantedSamples = 32;
constexpr double kSamplesReadAhead = 8;
constexpr double kBatchesInMemory = 8;
// From this size on, opening a file counts for little beside reading it.
constexpr double kSmallestShrunkBytes = 1 << 20;
constexpr double kUnknownBytesPerSecond = 100e6;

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
    run_.readers.prepare(setup, copies,
                         run_.budget.copying_seconds(run_.readers.copies_beside(setup),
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
    const auto [known, is_new] = run_.decode_rates.try_emplace(setup.recoding, kUnboundedRate);
    if (is_new && decodes_images(options_.loader.decoder)) {
      const Pass pilot = run_.runner.run_for(run_.readers.in_memory(setup), spec_for(setup),
                                             run_.budget.seconds_for(cost::kDecodePilot));
      known->second = pilot.images_per_s();
    }
    return known->second;
  }

  RunContext& run_;
  const RunOptions& options_;
};

}  // namespace

void shrink_to_fit(RunContext& run) {
  RunOptions& options = run.options;
  if (!options.workload.data || options.workload.data->has_images()) return;
  WorkloadData& data = *options.workload.data;
  const double batch = *std::ranges::max_element(options.batches);
  const double samples =
      options.samples > 0 && options.samples != kUnlimited
          ? static_cast<double>(options.samples)
          : std::max(kWantedSteps * batch, kWantedSamples) * options.team->size();
  double most_bytes = available_memory_bytes() / (kBatchesInMemory * batch + kSamplesReadAhead) /
                      options.team->size();
  for (const ReaderSetup& setup : run.readers.setups()) {
    if (setup.origin != ReaderSetup::Origin::copies) continue;
    const Probe* probe = run.session.result.probe_of(setup.source.mount_label());
    const double in_time =
        options.samples > 0
            ? kNoLimit
            : (probe != nullptr ? probe->bytes_per_s : kUnknownBytesPerSecond) *
                  run.budget.copying_seconds(run.readers.copies_beside(setup), false) / 2;
    const double room =
        static_cast<double>(run.session.room_in(run.session.scratch_in(setup.parent))) / 2;
    most_bytes = std::min(most_bytes, std::min(in_time, room * options.team->size()) / samples);
  }
  most_bytes = run.team_mean(most_bytes);
  int& factor = run.session.result.settings.shrunk_by;
  while (data.mean_bytes() / factor > std::max(most_bytes, 2 * kSmallestShrunkBytes)) factor *= 2;
  for (SampleKind& kind : data.sizes) kind.bytes /= factor, kind.deviation_bytes /= factor;
  options.accelerator.step_ms /= factor;
  options.accelerator.images_per_s *= factor;
  options.loader.read_ahead_bytes =
      std::max(options.loader.read_ahead_bytes,
               static_cast<std::size_t>(kSamplesReadAhead * data.mean_bytes()));
  if (factor > 1)
    run.session.note(
        fmt::format("To fit the time and the space, each sample is 1/{0} of the workload's {1}, "
                    "and so is the step. "
                    "So images/s are {0} times the workload's. Bytes per second and accelerators "
                    "fed are not changed.",
                    factor, format_bytes(factor * data.mean_bytes())));
}

std::uint64_t run_pilot(RunContext& run, ReaderSetup& setup) {
  const bool needs_rate = run.options.samples == 0 || run.options.probe ||
                          run.options.streams > 0 || run.options.checkpoint_bytes > 0;
  Pilots pilots(run);
  pilots.prepare(setup);
  const std::uint64_t images = needs_rate ? pilots.find_rate(setup) : 0;
  // A workload has one row on each mount, for which a minute is enough.
  if (run.is_on_slow_storage(setup) && run.options.workload.name.empty())
    run.budget.allow_for_slow_storage();
  return images;
}

}  // namespace feedbench

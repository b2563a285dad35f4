#include "suite/run_context.h"

namespace feedbench {
namespace {

// Below these a disk is a throttled cloud disk or a spinning one.
constexpr double kSlowIops = 10000;
constexpr double kSlowBytesPerSecond = 200e6;

}  // namespace

TimeBudget budget_of(const RunOptions& options, int passes) {
  return TimeBudget({options.seconds, passes, options.sustain_seconds, options.probe,
                     options.team->size(), options.loader.threads});
}

RunContext::RunContext(RunOptions given)
    : options(std::move(given)),
      budget(budget_of(options, 1)),
      session(options.listener, *options.team),
      input(options, session),
      readers(options, session, input),
      runner(session, options.seed) {
  // A detector takes one frame at a time, or one of each camera.
  if (input.groups() != nullptr && options.streams > 0 && options.batches == RunOptions().batches)
    options.batches = options.streams > 1 ? std::vector{1, options.streams} : std::vector{1};
}

PassSpec RunContext::spec_for(const ReaderSetup& setup, PassRole role, int batch) const {
  PassSpec spec{role, options.loader, options.cold};
  spec.loader.batch_size = static_cast<std::size_t>(batch);
  spec.loader.depth = setup.source.depth;
  return spec;
}

TimeBudget::PassOutlook RunContext::outlook_for(const ReaderSetup& setup, int batch) const {
  return {setup.images_per_s, batch, options.accelerator.step_seconds(batch),
          is_on_slow_storage(setup), setup.waits_for_storage};
}

bool RunContext::is_on_slow_storage(const ReaderSetup& setup) const {
  if (!setup.source.capabilities().is_cached_here) return true;
  if (!setup.source.mount || !options.cold) return false;
  if (setup.source.mount->is_remote()) return true;
  const Probe* probe = session.result.probe_of(setup.source.mount_label());
  if (probe == nullptr) return setup.waits_for_storage;
  return probe->iops < kSlowIops || probe->bytes_per_s < kSlowBytesPerSecond;
}

double RunContext::storage_rate(const ReaderSetup& setup) {
  const double sample_bytes = team_mean(
      setup.recoding == Recoding::ycbcr             ? setup.source.file_bytes_per_record
      : setup.origin == ReaderSetup::Origin::copies ? input.samples_as(setup.recoding).mean_bytes()
                                                    : session.result.data->mean_bytes);
  const Probe* probe = session.result.probe_of(setup.source.mount_label());
  if (probe == nullptr || (!options.cold && setup.source.capabilities().is_cached_here))
    return kNoLimit;
  const double by_bandwidth = ratio(probe->bytes_per_s, sample_bytes);
  return setup.format == DatasetFormat::files ? std::min(probe->iops, by_bandwidth) : by_bandwidth;
}

}  // namespace feedbench

#include "suite/run_context.h"

#include <fmt/format.h>

#include <bit>
#include "feedbench/core/text.h"

namespace feedbench {
namespace {

// Below these a disk is a throttled cloud disk or a spinning one.
constexpr double kSlowIops = 10000;
constexpr double kSlowBytesPerSecond = 200e6;
// Large arrays come in smaller batches than images do.
constexpr std::uint64_t kUsualBatchBytes = 128 << 20;
// Of a time limit.
constexpr double kLeastShareAfterListing = 0.1;
constexpr double kCheckpointShare = 0.45;
constexpr double kJudgedPassSeconds = 2;

}  // namespace

RunContext::RunContext(RunOptions given, bool is_limited)
    : options(std::move(given)),
      end(is_limited && options.seconds > 0 ? options.seconds + options.sustain_seconds : 0,
          clock()),
      session(options.listener, *options.team),
      input(options, session),
      readers(options, session, input),
      runner(session, options.seed) {
  if (const ArrayFacts* arrays = input.arrays();
      arrays != nullptr && !arrays->are_images && options.batches == RunOptions().batches) {
    const auto fitting = static_cast<int>(
        std::bit_floor(std::max<std::uint64_t>(kUsualBatchBytes / arrays->largest_bytes, 1)));
    if (fitting < options.batches.back()) options.batches = {fitting};
  }
  // A detector takes one frame at a time, or one of each camera.
  if (input.groups() != nullptr && options.streams > 0 && options.batches == RunOptions().batches)
    options.batches = options.streams > 1 ? std::vector{1, options.streams} : std::vector{1};
}

void RunContext::plan_for(int passes) {
  double seconds = options.seconds;
  if (end) {
    seconds = team_mean(end.seconds_left()) - options.sustain_seconds;
    if (seconds < kLeastShareAfterListing * options.seconds)
      throw UsageError(fmt::format("listing or making the data took {} of the time limit: raise {}",
                                   format_seconds(options.seconds - seconds),
                                   option_name("seconds", "--seconds")));
    if (options.checkpoint_bytes > 0) seconds *= 1 - kCheckpointShare;
    session.deadline = Deadline(seconds + options.sustain_seconds, clock());
  }
  budget = TimeBudget({seconds, passes, options.sustain_seconds, options.probe,
                       options.team->size(), options.loader.threads});
  start = clock().now();
}

double RunContext::table_seconds() const {
  const ReaderSetup& first = readers.setups()[0];
  const double to_judge = first.waits_for_storage
                              ? kJudgedPassSeconds * runner.time_factor(first.source) +
                                    budget.closing_seconds(readers.writing_seconds())
                              : 0;
  return std::clamp(to_judge, budget.table_seconds(), 2 * budget.table_seconds());
}

PassSpec RunContext::spec_for(const ReaderSetup& setup, PassRole role, int batch) const {
  PassSpec spec{role, options.loader, options.cold};
  spec.loader.batch_size = static_cast<std::size_t>(batch);
  spec.loader.depth = setup.source.depth;
  spec.leaves_seconds =
      role == PassRole::load ? budget.closing_seconds(readers.writing_seconds()) : table_seconds();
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
  const DataShape& data = *session.result.data;
  if (setup.origin == ReaderSetup::Origin::in_place && input.arrays() != nullptr)
    return std::min(probe->iops * ratio(data.samples, data.reads_per_epoch), by_bandwidth);
  return setup.format == DatasetFormat::files
             ? std::min(probe->iops / data.files_per_sample(), by_bandwidth)
             : by_bandwidth;
}

}  // namespace feedbench

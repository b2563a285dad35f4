#include "suite/table_passes.h"

#include <fmt/format.h>

#include <algorithm>

#include "feedbench/core/random.h"

namespace feedbench {
namespace {

// Of the time that is left, since a rate is only an estimate.
constexpr double kSafeShare = 0.85;
// What a pass takes around its own time is a fixed cost up to this much, and beyond that grows with
// it.
constexpr double kStartingSeconds = 0.2;

std::string case_name(const ReaderSetup& setup, int batch) {
  return Pass{.reader = setup.source.name, .mount = setup.source.mount_label(), .batch = batch}
      .name();
}

}  // namespace

TablePasses::TablePasses(RunContext& run, const BenchmarkFlags& flags) : run_(run), flags_(flags) {
  const std::vector<int>& batches = run.options.batches;
  std::vector<ReaderSetup>& setups = run.readers.setups();
  std::erase_if(setups, [&](const ReaderSetup& setup) {
    return std::ranges::none_of(batches,
                                [&](int batch) { return flags.selects(case_name(setup, batch)); });
  });
  if (setups.empty())
    throw UsageError(
        "--benchmark_filter matches no case; they are named load/READER/batch:N/mount:LABEL");
  for (ReaderSetup& setup : setups) {
    for (const int batch : batches) {
      if (flags.selects(case_name(setup, batch)))
        rows_.push_back({case_name(setup, batch), &setup, batch});
    }
  }
}

void TablePasses::run_all() {
  if (!run_.options.trace_path.empty() && run_.session.team().rank() == 0)
    trace_.emplace(run_.options.trace_path);
  std::vector<Row*> order;
  for (int repetition = 0; repetition < flags_.repetitions; ++repetition) {
    for (Row& row : rows_) order.push_back(&row);
  }
  // The verdict is about the first row, so a time limit must not cost it.
  if (std::span<Row*> rest = std::span(order).subspan(1); flags_.shuffles)
    Random(run_.options.seed).shuffle(rest);
  int left_out = 0;
  for (Row* row : order) {
    const double allowed_seconds = run_.team_mean(run_.budget.seconds_per_pass(
        run_.spent_seconds(), run_.readers.writing_seconds(), passes() - done_ - left_out));
    const double untimed_seconds = run_.session.deadline ? run_.team_mean(untimed_seconds_) : 0;
    if (!row->setup->is_ready || run_pass(*row, allowed_seconds - untimed_seconds) == nullptr)
      ++left_out;
  }
  if (trace_) trace_->finish();
  if (left_out > 0)
    run_.session.note(fmt::format("{} of the {} passes are left out, to keep the time limit.",
                                  left_out, passes()));
}

void TablePasses::sort(std::vector<Pass>& passes) const {
  std::ranges::stable_sort(passes, {}, [&](const Pass& pass) {
    return pass.has_role(PassRole::load)
               ? std::ranges::find(rows_, pass.name(), &Row::name) - rows_.begin()
               : -1;
  });
}

// Negative if unknown.
double TablePasses::seconds_to_go(const TimeBudget::PassOutlook& next) const {
  const int left = passes() - done_;
  if (run_.options.samples > 0)
    return done_ > 0 ? left * run_.clock().seconds_since(first_pass_) / done_ : -1;
  return std::min(run_.budget.seconds_left(run_.spent_seconds()),
                  left * run_.budget.wanted_seconds(next));
}

// 0 if too few would fit the time limit.
std::uint64_t TablePasses::samples_for(const Row& row, const PassSpec& spec,
                                       double allowed_seconds) {
  TimeBudget::PassOutlook outlook = run_.outlook_for(*row.setup, row.batch);
  // The verdict is about the first row. Without decoding it is about the storage, however fast.
  if (&row == rows_.data() && run_.options.cold && run_.options.probe &&
      !decodes_images(spec.loader.decoder))
    outlook.slow_storage = outlook.waits_for_storage = true;
  const std::uint64_t fewest = &row == rows_.data() ? Pass::kFewestImages : 0;
  const std::uint64_t samples =
      spec.exact ? run_.options.samples
                 : std::max(run_.budget.samples_for(outlook, allowed_seconds), fewest);
  if (!run_.session.deadline) return samples;

  const double seconds = (run_.session.seconds_left() - spec.leaves_seconds) /
                             run_.runner.time_factor(row.setup->source) -
                         run_.team_mean(std::min(untimed_seconds_, kStartingSeconds));
  const double rate = run_.budget.rate_of(outlook);
  if (rate <= 0) return seconds > 0 || done_ == 0 ? samples : 0;
  const double affordable = std::max(kSafeShare * rate * seconds, 0.0);
  const Source& source = row.setup->source;
  const auto held = static_cast<double>(total_records(source.reader->units()).value_or(kUnlimited));
  const double all = source.repeat_up_to > 0 && samples != kUnlimited ? kNoLimit
                     : source.shared                                  ? run_.team_mean(held)
                                     : run_.session.team().sum(held);
  if (affordable >= std::min(static_cast<double>(samples), all)) return samples;
  // A row's first pass is better short than missing.
  if ((row.passes > 0 && (spec.exact || 2 * affordable < static_cast<double>(samples))) ||
      (done_ > 0 && affordable < Pass::kFewestImages))
    return 0;
  return std::max(static_cast<std::uint64_t>(affordable),
                  static_cast<std::uint64_t>(run_.session.team().size()));
}

const Pass* TablePasses::run_pass(Row& row, double allowed_seconds) {
  ReaderSetup& setup = *row.setup;
  const TimeBudget::PassOutlook outlook = run_.outlook_for(setup, row.batch);
  PassSpec spec = run_.spec_for(setup, PassRole::load, row.batch);
  spec.step_seconds = outlook.step_seconds;
  spec.exact = run_.options.samples > 0;
  if (setup.source.name == run_.input.native_reader()) spec.delivered = &delivered_;
  if (trace_ && row.passes == 0) spec.trace = &*trace_;
  const std::uint64_t samples = samples_for(row, spec, allowed_seconds);
  if (samples == 0) return nullptr;

  run_.session.progress(
      fmt::format("pass {} of {}: {}, batch {}", done_ + 1, passes(), setup.source.name, row.batch),
      seconds_to_go(outlook));
  const Instant start = run_.clock().now();
  if (done_ == 0) first_pass_ = start;
  Pass pass = run_.runner.run(setup.source, spec, samples);
  untimed_seconds_ = std::max(run_.clock().seconds_since(start) - pass.seconds, 0.0);
  ++done_, ++row.passes;

  Result& result = run_.session.result;
  if (pass.images == 0 && pass.skipped >= result.data->samples)
    throw UsageError(setup.source.reader->path(0) +
                     ": neither this nor any other sample can be loaded");
  if (spec.exact &&
      (pass.is_cut || (samples < run_.options.samples && pass.images + pass.skipped == samples)))
    run_.session.note("The time limit left a pass fewer samples than were asked for.");
  if (spec.step_seconds <= 0 && pass.images > 0) setup.images_per_s = pass.images_per_s();
  return &result.passes.emplace_back(std::move(pass));
}

}  // namespace feedbench

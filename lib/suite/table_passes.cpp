#include "suite/table_passes.h"

#include <fmt/format.h>

#include <algorithm>

namespace feedbench {
namespace {

std::string case_name(const ReaderSetup& setup, int batch) {
  return Pass{.reader = setup.source.name, .mount = setup.source.mount_label(), .batch = batch}
      .name();
}

}  // namespace

TablePasses::TablePasses(RunContext& run, BenchmarkDriver& driver) : run_(run), driver_(driver) {
  const std::vector<int>& batches = run.options.batches;
  std::vector<ReaderSetup>& setups = run.readers.setups();
  std::erase_if(setups, [&](const ReaderSetup& setup) {
    return std::none_of(batches.begin(), batches.end(),
                        [&](int batch) { return driver.selects(case_name(setup, batch)); });
  });
  if (setups.empty())
    throw UsageError(
        "--benchmark_filter matches no case; they are named load/READER/batch:N/mount:LABEL");
  for (ReaderSetup& setup : setups) {
    for (const int batch : batches) {
      const std::string name = case_name(setup, batch);
      if (driver.selects(name)) passes_ += driver.repetitions();
      row_numbers_.emplace(name, row_numbers_.size() + 1);
      driver.add(name, [this, &setup, batch] { return run_pass(setup, batch); });
    }
  }
}

void TablePasses::run_after(const std::function<void()>& prepare) {
  Result& result = run_.session.result;
  const auto open_trace_and_prepare = [&] {
    if (!run_.options.trace_path.empty() && run_.session.team().rank() == 0)
      trace_.emplace(run_.options.trace_path);
    prepare();
  };
  driver_.run(open_trace_and_prepare, result);
  if (trace_) trace_->finish();
  // Google Benchmark may have interleaved them, and advice starts from the first row.
  std::stable_sort(result.passes.begin(), result.passes.end(), [&](const Pass& a, const Pass& b) {
    return row_numbers_[a.name()] < row_numbers_[b.name()];
  });
}

// Negative if unknown.
double TablePasses::seconds_to_go(const TimeBudget::PassOutlook& next) const {
  const int left = passes_ - done_;
  if (run_.options.samples > 0)
    return done_ > 0 ? left * run_.clock().seconds_since(first_pass_) / done_ : -1;
  return std::min(run_.budget.seconds_left(run_.spent_seconds()),
                  left * run_.budget.wanted_seconds(next));
}

Pass TablePasses::run_pass(ReaderSetup& setup, int batch) {
  const TimeBudget::PassOutlook outlook = run_.outlook_for(setup, batch);
  PassSpec spec = run_.spec_for(setup, PassRole::load, batch);
  spec.step_seconds = outlook.step_seconds;
  spec.exact = run_.options.samples > 0;
  if (trace_ && traced_.insert(case_name(setup, batch)).second) spec.trace = &*trace_;

  const double allowed_seconds = run_.team_mean(run_.budget.seconds_per_pass(
      run_.spent_seconds(), run_.readers.writing_seconds(), passes_ - done_));
  // The verdict is about the first row.
  const std::uint64_t fewest = row_numbers_[case_name(setup, batch)] == 1 ? Pass::kFewestImages : 0;
  const std::uint64_t samples =
      spec.exact ? run_.options.samples
                 : std::max(run_.budget.samples_for(outlook, allowed_seconds), fewest);
  run_.session.progress(
      fmt::format("pass {} of {}: {}, batch {}", done_ + 1, passes_, setup.source.name, batch),
      seconds_to_go(outlook));
  if (done_ == 0) first_pass_ = run_.clock().now();
  Pass pass = run_.runner.run(setup.source, spec, samples);
  ++done_;

  Result& result = run_.session.result;
  if (pass.images == 0 && pass.skipped >= result.data->samples)
    throw UsageError(setup.source.reader->path(0) +
                     ": neither this nor any other sample can be loaded");
  if (spec.step_seconds <= 0 && pass.images > 0) setup.images_per_s = pass.images_per_s();
  return result.passes.emplace_back(std::move(pass));
}

}  // namespace feedbench

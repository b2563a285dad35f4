#include "suite/pass_runner.h"

#include "feedbench/result/json.h"
#include "suite/pass_counters.h"

namespace feedbench {
namespace {

// `run_for` takes a pass of this share of the time that it was asked for, and aims a little past
// it.
constexpr double kLongEnoughShare = 0.7;
constexpr double kOvershoot = 1.1;
// It grows in steps, since a short pass may have run on a throttle's first burst.
constexpr double kLeastGrowth = 1.5;
constexpr double kMostGrowth = 12;
constexpr double kMostSamples = 1e7;
// Around a shorter pass, the time goes to starting it, and does not grow with it.
constexpr double kTellingSeconds = 0.2;

// Images per second over time, in at most 16 points: batches come in bunches.
std::vector<RatePoint> timeline_of(const std::vector<RatePoint>& images_by_time) {
  std::vector<RatePoint> timeline;
  if (images_by_time.empty()) return timeline;
  const double shortest = images_by_time.back().seconds / 16;
  RatePoint last;
  for (const RatePoint& point : images_by_time) {
    if (point.seconds - last.seconds < shortest) continue;
    timeline.push_back(
        {point.seconds, ratio(point.rate - last.rate, point.seconds - last.seconds)});
    last = point;
  }
  return timeline;
}

void note_kinds(const Batch& batch, std::vector<SampleKind>& kinds) {
  constexpr std::size_t kEnough = 8192;
  for (const Sample& sample :
       std::span(batch.samples).first(kinds.size() < kEnough ? batch.size() : 0))
    kinds.push_back({1, static_cast<double>(std::max<std::size_t>(sample.encoded_bytes, 1)), 0,
                     std::string(name_of(sample.decoded.format)), sample.decoded.width,
                     sample.decoded.height});
}

// Takes the batches as a training loop would, and returns when that ends.
Instant consume(Loader& loader, Instant start, const PassSpec& spec, Session& session, Pass& pass) {
  Team& team = session.team();
  const double step_seconds = spec.step_seconds;
  TimeSource& clock = *loader.options().clock;
  std::vector<RatePoint> images_by_time;
  std::optional<Instant> first_step;
  // When the accelerator ends its step; without one, when the latest batch came.
  Instant free_at = start;
  const bool in_lockstep = step_seconds > 0 && team.size() > 1;
  for (double images = 0;;) {
    // The next batch will take about as long as the others.
    const double batch_seconds = ratio(clock.seconds_since(start), images_by_time.size());
    pass.is_cut = pass.is_cut || (images > 0 && session.deadline.seconds_left() <
                                                    spec.leaves_seconds + batch_seconds);
    const std::optional<Batch> batch = pass.is_cut ? std::nullopt : loader.next();
    if (batch && images == 0) pass.first_batch_ms = clock.seconds_since(start) * 1e3;
    if (in_lockstep ? team.sum(batch ? 1 : 0) == 0 : !batch) break;
    const Instant now = clock.now();
    if (batch && spec.delivered != nullptr) note_kinds(*batch, *spec.delivered);
    const std::size_t size = batch ? batch->size() : 0;
    images_by_time.push_back({to_seconds(now - start), images += static_cast<double>(size)});
    // By the batch's own time, so that waking late is not taken for the loader's slowness.
    const Instant begin = std::max(free_at, batch && !in_lockstep ? batch->ready_at : now);
    if (step_seconds <= 0) {
      free_at = begin;
      continue;
    }
    pass.stall_seconds = first_step ? *pass.stall_seconds + to_seconds(begin - free_at) : 0;
    if (!first_step) first_step = begin;
    // Like MLPerf's, this leaves out the wait for the first batch, which a real epoch meets only
    // once.
    if (begin > *first_step)
      pass.accelerator_utilization =
          1 - ratio(*pass.stall_seconds, to_seconds(begin - *first_step));
    free_at =
        begin + from_seconds(step_seconds * (batch ? ratio(size, loader.options().batch_size) : 1));
    clock.sleep_until(free_at);
  }
  if (step_seconds > 0 && !pass.accelerator_utilization) {
    pass.accelerator_utilization =
        ratio(to_seconds(free_at - first_step.value_or(free_at)), to_seconds(free_at - start));
  }
  pass.timeline = timeline_of(images_by_time);
  return images_by_time.empty() ? clock.now() : free_at;
}

Pass merge_over(Team& team, const Pass& of_rank) {
  if (team.size() == 1) return of_rank;
  Result envelope;
  envelope.passes = {of_rank};
  std::vector<Pass> ranks;
  for (const std::string& text : team.exchange(to_json_text(envelope)))
    ranks.push_back(result_from_json(text, "a rank's pass").passes.at(0));
  return merge_ranks(ranks);
}

}  // namespace

Plan PassRunner::next_plan(const Source& source, std::uint64_t samples, bool exact,
                           const LoaderOptions& loader) {
  const Team& team = session_.team();
  const auto ranks = static_cast<std::uint64_t>(team.size());
  if (samples != kUnlimited) samples = (samples + static_cast<std::uint64_t>(team.rank())) / ranks;
  const PlanOptions options{
      .seed = seed_, .epoch = epoch_++, .rank = team.rank(), .world_size = team.size()};
  return source.reader->groups() != nullptr ? sample_frames(source, samples, exact, options, loader)
                                            : sample_plan(source, samples, exact, options);
}

Pass PassRunner::run(const Source& source, const PassSpec& spec, std::uint64_t samples) {
  Team& team = session_.team();
  const Instant called = spec.loader.clock->now();
  Plan plan = next_plan(source, samples, spec.exact, spec.loader);
  LoaderOptions options = with_masks_of(*source.reader, session_.reporting(spec.loader));
  options.trace = spec.trace != nullptr;
  Loader loader(source.reader, std::move(options));
  session_.note(loader.engine().note);
  loader.warm_up();
  set_cache(source, plan, spec.cold, spec.loader.make_engine);

  Pass pass;
  team.barrier();
  const PassCounters counters(source.counted_mount(), false);
  const Instant start = spec.loader.clock->now();
  loader.start(std::move(plan));
  pass.seconds = to_seconds(consume(loader, start, spec, session_, pass) - start);
  const Stats stats = loader.stats();

  pass.role = name_of(spec.role);
  pass.reader = source.name;
  pass.engine = source.mount ? loader.engine().name : "none";
  pass.decoder = loader.options().decoder;
  pass.mount = source.mount_label();
  pass.batch = static_cast<int>(loader.options().batch_size);
  pass.threads_used = loader.options().threads;
  pass.depth = !source.mount              ? 0
               : loader.engine().blocking ? pass.threads_used
               : stats.found_depth > 0    ? stats.found_depth
                                          : loader.engine().depth;
  pass.images = stats.images;
  pass.skipped = stats.skipped;
  pass.batches = stats.batches;
  pass.encoded_bytes = stats.encoded_bytes;
  pass.bytes_read = stats.bytes_read;
  pass.files_opened = stats[Stage::open].count;
  if (stats.frames_decoded > 0) pass.frames_decoded = stats.frames_decoded;
  pass.fetcher_busy = std::min(ratio(to_seconds(stats.busiest_fetcher), pass.seconds), 1.0);
  pass.lock_wait_share = ratio(to_seconds(stats.lock_wait), pass.seconds * pass.threads_used);
  if (spec.step_seconds > 0) pass.step_ms = spec.step_seconds * 1e3;
  for (std::size_t i = 0; i < kStageNames.size(); ++i) {
    if (stats.stages[i].count > 0) pass.stages[std::string(kStageNames[i])] = stats.stages[i];
  }
  auto page_bytes = static_cast<double>(stats.page_bytes);
  if (source.mount && stats.bytes_read == 0) {  // The reader does its own I/O.
    page_bytes = counters.bytes_read_for(static_cast<double>(stats.encoded_bytes));
    pass.bytes_read = static_cast<std::uint64_t>(page_bytes);
  }
  counters.record(pass, page_bytes, team);
  if (source.capabilities().counts_requests) {
    pass.requests = stats.sent.requests;
    pass.retries = stats.sent.retries;
    pass.refusals = stats.sent.refusals;
    pass.storage_operations = stats.sent.requests - stats.sent.retries;
  }
  if (spec.trace != nullptr) spec.trace->add_pass(pass.name(), stats);
  if (session_.deadline) {
    const double factor =
        spec.loader.clock->seconds_since(called) / std::max(pass.seconds, kTellingSeconds);
    time_factors_[source.reader.get()] = std::max(team.sum(factor) / team.size(), 1.0);
  }
  return merge_over(team, pass);
}

double PassRunner::time_factor(const Source& source) const {
  const auto found = time_factors_.find(source.reader.get());
  return found != time_factors_.end() ? found->second : 1;
}

Pass PassRunner::run_for(const Source& source, const PassSpec& spec, double seconds,
                         double rate_guess) {
  const auto threads = static_cast<double>(session_.team().sum(spec.loader.threads));
  double samples = std::max(2 * threads, rate_guess * seconds);
  for (std::uint64_t had = 0;;) {
    Pass pass = run(source, spec, static_cast<std::uint64_t>(samples));
    const std::uint64_t seen = pass.images + pass.skipped;
    // A stream's smallest sample may be more than was asked for, so only a shortfall shows the end.
    const bool ran_out = static_cast<double>(seen) < samples / 2 ||
                         (seen == had && static_cast<double>(seen) < samples);
    const bool is_enough =
        pass.seconds >= kLongEnoughShare * seconds && !(spec.is_quoted && pass.is_tiny());
    const double growth =
        std::clamp(ratio(kOvershoot * seconds, pass.seconds), kLeastGrowth, kMostGrowth);
    if (is_enough || ran_out || samples > kMostSamples ||
        session_.seconds_left() < spec.leaves_seconds + growth * pass.seconds * time_factor(source))
      return pass;
    had = seen;
    samples = std::max(samples, static_cast<double>(seen)) * growth;
  }
}

}  // namespace feedbench

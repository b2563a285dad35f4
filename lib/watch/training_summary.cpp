#include "watch/training_summary.h"

#include <span>

#include "feedbench/decode/transform.h"
#include "feedbench/result/result.h"

namespace feedbench {
namespace {

using Spans = std::span<const BatchSpan>;

// Among the first batches, a step this many times the usual one is compiling or tuning kernels.
constexpr std::size_t kWarmingBatches = 10;
constexpr double kSlowStepFactor = 3;
constexpr double kSlowStepSeconds = 0.05;
constexpr std::size_t kFewestSteadyBatches = 3;
// A loader that shuffles is the training one, unless another gave this many times its images.
constexpr double kShuffledWeight = 4;
constexpr double kTimelinePoints = 40;
constexpr std::size_t kRateParts = 5;
constexpr double kMostEventSeconds = 3e-6;
constexpr double kMostProfilingShare = 0.8;
// A shorter gap between batches is no pause.
constexpr double kPauseSeconds = 0.05;

// Workers hand over their first batches together, and fill their queues behind a slow step.
std::size_t startup_batches(const Training& facts, Spans spans) {
  std::vector<double> steps;
  for (const BatchSpan& span : spans) steps.push_back(ratio(span.step_seconds, span.steps));
  const double slow = std::max(kSlowStepFactor * median_of(steps), kSlowStepSeconds);
  auto batches = static_cast<std::size_t>(facts.workers);
  for (std::size_t i = 0; i < std::min(steps.size(), kWarmingBatches); ++i) {
    if (steps[i] > slow)
      batches = i + static_cast<std::size_t>(std::max(facts.workers * facts.prefetch, 1));
  }
  return std::max<std::size_t>(std::min(batches, spans.size() / 3), 1);
}

// One loader in one mode: with gradients, or without.
struct LoaderPhase {
  const LoaderLog* log;
  Spans spans;
  Spans steady;
  bool gradients;

  std::pair<bool, double> weight() const {
    double images = 0;
    for (const BatchSpan& span : spans) images += span.images;
    return {gradients, images * (log->shuffled ? kShuffledWeight : 1)};
  }
};

BatchSpan total_of(Spans spans) {
  BatchSpan total{.batches = 0};
  for (const BatchSpan& span : spans) total.absorb(span);
  return total;
}

// A step that a pause hid counts as a usual one.
double seconds_of(const BatchSpan& span, double step_seconds) {
  return span.wait_seconds + span.step_seconds + (span.batches - span.steps) * step_seconds;
}

TrainingRank figures_of(const LoaderPhase& phase) {
  const BatchSpan total = total_of(phase.steady);
  const double step = ratio(total.step_seconds, total.steps);
  const double seconds = seconds_of(total, step);
  return {phase.log->rank.value_or(0), ratio(total.images, seconds),
          ratio(total.wait_seconds, seconds), step * 1e3};
}

std::vector<WaitingPoint> timeline_of(Spans spans, double step_seconds, double started) {
  const double batches_per_point = std::max(total_of(spans).batches / kTimelinePoints, 4.0);
  std::vector<WaitingPoint> timeline;
  BatchSpan point{.batches = 0};
  for (const BatchSpan& span : spans) {
    point.absorb(span);
    if (point.batches < batches_per_point) continue;
    timeline.push_back(
        {point.end - started, ratio(point.wait_seconds, seconds_of(point, step_seconds))});
    point = {.batches = 0};
  }
  return timeline;
}

// From the rates of a few long parts, since neighbouring batches make up for each other.
double rate_error_of(Spans spans, double step_seconds) {
  std::vector<double> rates;
  const std::size_t each = spans.size() / kRateParts;
  for (std::size_t part = 0; each > 0 && part < kRateParts; ++part) {
    const BatchSpan total = total_of(spans.subspan(part * each, each));
    rates.push_back(
        ratio(total.images, seconds_of(total, step_seconds) - total.epoch_start_seconds));
  }
  return relative_spread(rates) / std::sqrt(kRateParts);
}

std::optional<MeanSize> mean_of(const MeanSize& sum, double calls) {
  if (calls <= 0) return std::nullopt;
  return MeanSize{sum.shorter_side / calls, sum.pixels / calls};
}

// Profiling slows steps of many small calls more than others. What it costs shows in how much
// longer the profiled batches took.
FetchTotals without_profiling(FetchTotals fetches) {
  double cpu_seconds = 0;
  double events = 0;
  for (const auto& [name, step] : fetches.steps)
    cpu_seconds += step.cpu_seconds, events += step.events;
  const double plain_images = fetches.images - fetches.profiled_images;
  if (plain_images <= 0) return fetches;
  const double plain_seconds = (fetches.cpu_seconds - cpu_seconds) / plain_images;
  const double each = std::clamp(
      ratio(cpu_seconds - plain_seconds * fetches.profiled_images, events), 0.0, kMostEventSeconds);
  for (auto& [name, step] : fetches.steps) {
    const double cost = std::min(each * step.events, kMostProfilingShare * step.cpu_seconds);
    step.seconds -= cost, step.cpu_seconds -= cost;
  }
  return fetches;
}

// Only some batches are profiled, so they give the shares, and all batches the totals.
std::vector<SampleStep> steps_of(const FetchTotals& fetches) {
  const auto off_cpu = [](const auto& times) {
    return std::max(times.seconds - times.cpu_seconds, 0.0);
  };
  double profiled_cpu = 0;
  double profiled_off_cpu = 0;
  for (const auto& [name, step] : fetches.steps) {
    profiled_cpu += step.cpu_seconds;
    profiled_off_cpu += off_cpu(step);
  }
  const double cpu_scale = ratio(1e3 * fetches.cpu_seconds, fetches.images * profiled_cpu);
  const double off_scale = ratio(1e3 * off_cpu(fetches), fetches.images * profiled_off_cpu);
  std::vector<SampleStep> steps;
  for (const auto& [name, step] : fetches.steps) {
    steps.push_back({name, cpu_scale * step.cpu_seconds + off_scale * off_cpu(step),
                     cpu_scale * step.cpu_seconds,
                     off_scale * std::max(off_cpu(step) - step.queued_seconds, 0.0),
                     mean_of(step.input, step.calls), mean_of(step.output, step.calls),
                     step.calls > 0 && !step.changes_form});
  }
  return steps;
}

std::optional<SpeedupCosts> speedup_costs_of(const FetchTotals& fetches) {
  double profiled_cpu = 0;
  double to_tensor_ms = 0;
  for (const auto& [name, step] : fetches.steps) {
    profiled_cpu += step.cpu_seconds;
    if (fetches.to_tensor_steps.contains(name)) to_tensor_ms += 1e3 * step.cpu_seconds;
  }
  const double scale = ratio(fetches.cpu_seconds, fetches.images * profiled_cpu);
  if (scale <= 0) return std::nullopt;
  const SpeedupCosts& sums = fetches.speedup_costs;
  return SpeedupCosts{scale * sums.jpeg_ms, scale * sums.pillow_ms, scale * sums.blur_ms,
                      scale * to_tensor_ms};
}

void add_making_of_batches(const LoaderLog& log, Training& training) {
  const FetchTotals fetches = without_profiling(log.fetches);
  training.steps = steps_of(fetches);
  if (training.traits.may_speed_up) training.speedup_costs = speedup_costs_of(fetches);
  for (const auto& [name, seconds] : log.stage_seconds)
    training.steps.push_back({name, seconds * 1e3});
  std::sort(
      training.steps.begin(), training.steps.end(),
      [](const SampleStep& a, const SampleStep& b) { return a.ms_per_image > b.ms_per_image; });
  if (const int side = fetches.rescaled_side; side > 0 && !fetches.depends_on_size)
    training.traits.needed_side = fetches.crops ? shorter_side_for_crop(side) : side;
  if (fetches.images <= 0) return;
  training.ms_per_image = 1e3 * fetches.seconds / fetches.images;
  training.cpu_ms_per_image = 1e3 * fetches.cpu_seconds / fetches.images;
  if (training.workers == 0) return;
  training.worker_cpu_ms_per_image = 1e3 * fetches.process_cpu_seconds / fetches.images;
  // One more hands the batches over.
  if (fetches.threads > 0) training.worker_threads = std::max(fetches.threads - 1, 1);
  training.worker_growth_bytes = log.growth_bytes;
  for (const auto& [pid, memory] : log.worker_memory)
    training.worker_growth_bytes = std::max(*training.worker_growth_bytes, memory.lasting_growth());
}

Training describe_phase(const LoaderPhase& phase, double started) {
  const Spans steady = phase.steady;
  const BatchSpan total = total_of(steady);
  const TrainingRank figures = figures_of(phase);
  Training training = phase.log->facts;
  training.images_per_s = figures.images_per_s;
  training.waiting_share = figures.waiting_share;
  training.step_ms = figures.step_ms;
  training.loop_cpu_ms_per_image =
      ratio(1e3 * total.loop_cpu_seconds * total.batches, total.steps * total.images);
  training.batches = static_cast<std::uint64_t>(total.batches);
  training.seconds = seconds_of(total, figures.step_ms / 1e3);
  training.startup_seconds = phase.spans[phase.spans.size() - steady.size() - 1].end - started;
  training.rate_error = rate_error_of(steady, figures.step_ms / 1e3);
  training.timeline = timeline_of(steady, figures.step_ms / 1e3, started);
  if (training.batch == 0)
    training.batch = static_cast<int>(std::lround(ratio(total.images, total.batches)));
  add_making_of_batches(*phase.log, training);

  // An epoch's first batch has to be made whatever the workers do.
  const double making =
      total.epoch_starts * training.batch * training.ms_per_image.value_or(0) / 1e3;
  training.epoch_starts = static_cast<int>(total.epoch_starts);
  if (training.workers > 0 && training.ms_per_image)
    training.epoch_start_share =
        ratio(std::max(total.epoch_start_seconds - making, 0.0), training.seconds);
  return training;
}

std::vector<TimeSpan> times_of(Spans spans) {
  std::vector<TimeSpan> times;
  for (const BatchSpan& span : spans) {
    const double begin = span.end - span.wait_seconds - span.step_seconds;
    if (times.empty() || begin > times.back().second + kPauseSeconds)
      times.emplace_back(begin, begin);
    times.back().second = span.end;
  }
  return times;
}

// The same loader in each rank, from `phases`, which are heaviest first.
std::vector<LoaderPhase> take_team(std::vector<LoaderPhase>& phases) {
  std::vector<LoaderPhase> team;
  std::set<int> ranks;
  std::erase_if(phases, [&](const LoaderPhase& phase) {
    const LoaderLog& log = *phase.log;
    const bool belongs =
        team.empty() ||
        (log.rank && team[0].log->rank && !ranks.contains(*log.rank) &&
         phase.gradients == team[0].gradients && log.shuffled == team[0].log->shuffled);
    if (belongs) team.push_back(phase), ranks.insert(log.rank.value_or(0));
    return belongs;
  });
  // Ranks that wait for another inside their step show no wait of their own.
  std::stable_sort(team.begin(), team.end(), [](const LoaderPhase& a, const LoaderPhase& b) {
    return figures_of(a).waiting_share > figures_of(b).waiting_share;
  });
  return team;
}

Training describe_team(const std::vector<LoaderPhase>& team, double started) {
  Training training = describe_phase(team[0], started);
  std::set<int> cpus;
  training.images_per_s = 0;
  for (const LoaderPhase& phase : team) {
    const TrainingRank figures = figures_of(phase);
    training.images_per_s += figures.images_per_s;
    if (team.size() > 1) training.ranks.push_back(figures);
    cpus.insert(phase.log->fetches.cpus.begin(), phase.log->fetches.cpus.end());
    training.memory_bytes += phase.log->resident_bytes;
    for (const auto& [pid, memory] : phase.log->worker_memory)
      training.memory_bytes += memory.latest();
  }
  if (!cpus.empty()) training.worker_cpus = static_cast<int>(cpus.size());
  if (team.size() > 1) training.slowest_rank = training.ranks[0].rank;
  std::sort(training.ranks.begin(), training.ranks.end(),
            [](const TrainingRank& a, const TrainingRank& b) { return a.rank < b.rank; });
  return training;
}

}  // namespace

TrainingSummary summarise_training(const HookEvents& events, double started) {
  std::vector<LoaderPhase> phases;
  for (const auto& [key, log] : events.loaders()) {
    for (const bool gradients : {true, false}) {
      const Spans spans = gradients ? Spans(log.with_gradients) : Spans(log.without_gradients);
      if (spans.empty()) continue;
      const Spans steady = spans.subspan(startup_batches(log.facts, spans));
      if (steady.size() >= kFewestSteadyBatches) phases.push_back({&log, spans, steady, gradients});
    }
  }
  std::stable_sort(phases.begin(), phases.end(), [](const LoaderPhase& a, const LoaderPhase& b) {
    return a.weight() > b.weight();
  });
  TrainingSummary summary;
  if (phases.empty()) return summary;
  const std::vector<LoaderPhase> team = take_team(phases);
  summary.training = describe_team(team, started);
  summary.steady = times_of(team[0].steady);
  std::erase_if(phases,
                [](const LoaderPhase& phase) { return phase.gradients && phase.log->shuffled; });
  if (!phases.empty()) summary.validation = describe_team(take_team(phases), started);
  return summary;
}

}  // namespace feedbench

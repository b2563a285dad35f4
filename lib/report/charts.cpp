#include <fmt/format.h>

#include <algorithm>

#include "feedbench/core/text.h"
#include "feedbench/report/report.h"
#include "report/content.h"
#include "report/svg.h"

namespace feedbench {
namespace {

// Each reader's rows together, and within them the mounts side by side.
std::vector<Case> grouped_by_reader(std::vector<Case> cases) {
  std::map<std::string, std::size_t> order;
  for (const Case& row : cases) order.try_emplace(row.typical().reader, order.size());
  const auto place = [&](const Case& row) {
    return std::pair(order[row.typical().reader], row.typical().batch);
  };
  std::stable_sort(cases.begin(), cases.end(),
                   [&](const Case& a, const Case& b) { return place(a) < place(b); });
  return cases;
}

template <class Fill>
std::vector<Bar> bars_of(const std::vector<Case>& cases, bool several_mounts, Fill fill) {
  std::vector<Bar> bars;
  for (std::size_t i = 0; i < cases.size(); ++i) {
    const Pass& pass = cases[i].typical();
    Bar& bar = bars.emplace_back();
    bar.starts_group = i > 0 && cases[i - 1].typical().reader != pass.reader;
    bar.label = several_mounts               ? fmt::format("{}, {}", pass.reader, pass.batch)
                : i == 0 || bar.starts_group ? pass.reader
                                             : "";
    bar.series = several_mounts ? pass.mount : fmt::format("batch {}", pass.batch);
    fill(cases[i], bar);
    bar.text = format_count(bar.value);
  }
  return bars;
}

Line line_of(std::string series, const std::vector<RatePoint>& timeline) {
  Line line{std::move(series)};
  for (const RatePoint& point : timeline) line.points.emplace_back(point.seconds, point.rate);
  return line;
}

void add_load_charts(const Result& result, std::vector<Chart>& charts) {
  const std::vector<Case> cases = grouped_by_reader(cases_of(result));
  const bool several = has_several_mounts(result);
  const auto times = bars_of(cases, several, [](const Case& row, Bar& bar) {
    bar.value = row.typical().batch_ms();
    if (row.passes.size() > 1)
      bar.range = {row.passes.back()->batch_ms(), row.passes.front()->batch_ms()};
  });
  charts.push_back({"batch-time",
                    "The median pass. Error bars run from the fastest pass to the slowest.",
                    bar_chart("Time per batch", times, "ms per batch (less is better)")});

  const auto waits = bars_of(cases, several, [](const Case& row, Bar& bar) {
    Histogram all;
    for (const Pass* pass : row.passes) all.merge(pass->stage(Stage::wait_batch));
    bar.value = all.percentile_ms(0.5);
    bar.range = {all.percentile_ms(0.1), all.percentile_ms(0.99)};
  });
  charts.push_back(
      {"batch-waits",
       "The median wait for one batch, with the range from the 10th percentile to the 99th.",
       bar_chart("Spread of batch times", waits, "ms waited for a batch")});

  std::vector<Bar> stages;
  std::vector<Line> rates;
  for (const Case& row : cases) {
    const Pass& pass = row.typical();
    if (pass.batch != cases[0].typical().batch) continue;
    const std::string name = several ? pass.reader + " on " + pass.mount : pass.reader;
    if (pass.timeline.size() > 1) rates.push_back(line_of(name, pass.timeline));
    bool first = true;
    for (std::size_t number = 0; number < kStageNames.size(); ++number) {
      const auto stage = static_cast<Stage>(number);
      if (stage == Stage::wait_batch || pass.busy(stage) < 0.01) continue;
      stages.push_back({name_of(stage),
                        name,
                        100 * pass.busy(stage),
                        {},
                        format_percent(pass.busy(stage)),
                        first && !stages.empty()});
      first = false;
    }
  }
  if (!stages.empty()) {
    charts.push_back({"stages",
                      "Open and read are shares of the reads in flight, and the rest of the decode "
                      "threads. Stages overlap; those under 1% are left out.",
                      bar_chart("How busy each stage was", stages, "% of the pass")});
  }
  if (!rates.empty())
    charts.push_back(
        {"rate-over-time", "Within the median pass of each reader.",
         line_chart("Rate over time", rates, {"seconds into the pass"}, {"images/s"})});
}

void add_probe_charts(const Result& result, std::vector<Chart>& charts) {
  std::vector<Line> iops;
  std::vector<Line> latency;
  std::vector<Line> over_time;
  for (const Probe& probe : result.probes) {
    iops.push_back({probe.mount});
    latency.insert(latency.end(), {{probe.mount + " p50"}, {probe.mount + " p99"}});
    for (const ProbeStep& step : probe.depths) {
      iops.back().points.emplace_back(step.depth, step.iops);
      latency[latency.size() - 2].points.emplace_back(step.depth, step.latency_ms_p50);
      latency.back().points.emplace_back(step.depth, step.latency_ms_p99);
    }
    over_time.push_back(line_of(probe.mount, probe.timeline));
  }
  const Axis depth{"reads in flight", true};
  charts.push_back(
      {"iops-by-depth",
       "4 KiB random reads. A flat line is a cap; a rising one wants more reads in flight.",
       line_chart("IOPS against depth", iops, depth, {"IOPS"})});
  charts.push_back({"latency-by-depth", "Past the cap, more reads in flight only wait longer.",
                    line_chart("Latency against depth", latency, depth, {"ms per read", true})});
  charts.push_back({"iops-over-time", "A step down is burst credit running out.",
                    line_chart("IOPS over time", over_time, {"seconds"}, {"IOPS"})});
}

void add_training_charts(const Training& training, std::vector<Chart>& charts) {
  constexpr std::size_t kMostSteps = 10;
  std::vector<Bar> bars;
  for (std::size_t i = 0; i < std::min(training.steps.size(), kMostSteps); ++i) {
    const SampleStep& step = training.steps[i];
    bars.push_back(
        {step.name, "wall time", step.ms_per_image, {}, format_count(step.ms_per_image), i > 0});
    if (const auto cpu = step.cpu_ms_per_image)
      bars.push_back({"", "CPU time", *cpu, {}, format_count(*cpu)});
  }
  if (!bars.empty()) {
    charts.push_back({"sample-time",
                      "Each step without those that it calls. Wall time past CPU time is waiting: "
                      "for a CPU, a read or something else.",
                      bar_chart("Where a sample's time goes", bars, "ms per image")});
  }
  Line waiting{"waiting for data"};
  for (const WaitingPoint& point : training.timeline)
    waiting.points.emplace_back(point.seconds, 100 * point.waiting_share);
  if (waiting.points.size() > 1) {
    charts.push_back({"waiting-over-time", "Start-up and validation are left out.",
                      line_chart("Waiting over time", {waiting},
                                 {"seconds since the program started"}, {"% of the time"})});
  }
}

}  // namespace

std::vector<Chart> charts_of(const Result& result) {
  std::vector<Chart> charts;
  if (!cases_of(result).empty()) add_load_charts(result, charts);
  if (result.watched && result.watched->training)
    add_training_charts(*result.watched->training, charts);
  if (!result.probes.empty()) add_probe_charts(result, charts);
  return charts;
}

}  // namespace feedbench

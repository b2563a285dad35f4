#include "feedbench/suite/suite.h"

#include <benchmark/benchmark.h>

#include <iostream>

#include "suite/run.h"

namespace feedbench {
namespace {

void report_to(benchmark::State& state, const Pass& pass) {
  state.SetIterationTime(pass.batch_ms() / 1e3);
  state.counters["images_per_s"] = pass.images_per_s();
  state.counters["cpu_ms_per_image"] = pass.cpu_ms_per_image();
  if (pass.accelerator_utilization)
    state.counters["accelerator_utilization"] = *pass.accelerator_utilization;
  state.SetLabel(pass.cache + (pass.is_short() ? ", short" : ""));
}

}  // namespace

Result run_suite(const RunOptions& options) {
  Run run(options, true);
  if (run.flags().only_lists) {
    for (const TablePasses::Row& row : run.table().rows())
      std::cout << BenchmarkFlags::full_name(row.name) << '\n';
    std::cout.flush();
  } else {
    run.run();
  }
  return run.result();
}

std::function<Result()> register_benchmarks(const RunOptions& options) {
  const auto run = std::make_shared<Run>(options, false);
  for (TablePasses::Row& row : run->table().rows()) {
    const auto body = [run, &row](benchmark::State& state) {
      while (state.KeepRunning()) {
        // An exception must not cross the library.
        try {
          report_to(state, run->run_alone(row));
        } catch (const std::exception& error) {
          state.SkipWithError(error.what());
        }
      }
    };
    // One iteration: calibrating runs would warm the cache. Its time is that of a batch.
    benchmark::RegisterBenchmark(row.name.c_str(), body)
        ->Iterations(1)
        ->UseManualTime()
        ->Unit(benchmark::kMillisecond);
  }
  return [run] { return run->result(); };
}

}  // namespace feedbench

// feedbench's cases beside your own benchmarks, under your main, filters and --benchmark_out.
//
//   own_benchmarks [--benchmark_filter=...] DATA

#include <benchmark/benchmark.h>
#include <feedbench/report/report.h>
#include <feedbench/suite/suite.h>

#include <iostream>
#include <vector>

static void allocate_a_batch(benchmark::State& state) {
  while (state.KeepRunning()) benchmark::DoNotOptimize(std::vector<float>(1 << 20));
}
BENCHMARK(allocate_a_batch)->Iterations(10);

int main(int argc, char** argv) try {
  benchmark::Initialize(&argc, argv);
  if (argc != 2) return std::cerr << "usage: own_benchmarks [--benchmark_...] DATA\n", 2;
  const auto result = feedbench::register_benchmarks({.data = {argv[1]},
                                                      .readers = {"raw", "tar"},
                                                      .batches = {16},
                                                      .samples = 64,
                                                      .probe = false});
  benchmark::RunSpecifiedBenchmarks();
  std::cerr << feedbench::terminal_report(result());
} catch (const std::exception& error) {
  return std::cerr << error.what() << '\n', 1;
}

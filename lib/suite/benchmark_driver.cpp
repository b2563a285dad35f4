#include "suite/benchmark_driver.h"

#include <benchmark/benchmark.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <regex.h>

#include <iostream>

#include "feedbench/core/text.h"

namespace feedbench {
namespace {

// Prints nothing: the reports come from the Result. It is told the context only when cases will
// run.
class ContextReporter final : public benchmark::BenchmarkReporter {
 public:
  explicit ContextReporter(std::function<bool(const Context&)> on_context)
      : on_context_(std::move(on_context)) {}

  bool ReportContext(const Context& context) override { return on_context_(context); }
  void ReportRuns(const std::vector<Run>& /*runs*/) override {}

 private:
  std::function<bool(const Context&)> on_context_;
};

std::map<std::string, std::string> describe_context(const benchmark::CPUInfo& cpu) {
  std::vector<std::string> caches;
  caches.reserve(cpu.caches.size());
  for (const auto& cache : cpu.caches) {
    caches.push_back(fmt::format(R"({{"type":"{}","level":{},"size":{},"num_sharing":{}}})",
                                 cache.type, cache.level, cache.size, cache.num_sharing));
  }
  std::map<std::string, std::string> context = {
      {"executable", "\"feedbench\""},
      {"num_cpus", std::to_string(cpu.num_cpus)},
      {"mhz_per_cpu", fmt::format("{:.0f}", cpu.cycles_per_second / 1e6)},
      {"caches", fmt::format("[{}]", fmt::join(caches, ","))},
      {"load_avg", fmt::format("[{}]", fmt::join(cpu.load_avg, ","))},
      {"json_schema_version", "1"}};
  if (cpu.scaling != benchmark::CPUInfo::UNKNOWN)
    context["cpu_scaling_enabled"] = cpu.scaling == benchmark::CPUInfo::ENABLED ? "true" : "false";
  return context;
}

}  // namespace

BenchmarkDriver::BenchmarkDriver(const std::vector<std::string>& flags, int repetitions)
    : repetitions_(repetitions) {
  // Its flags are global, so those of an earlier run are reset.
  arguments_ = {"feedbench", "--benchmark_filter=all", "--benchmark_list_tests=false"};
  for (const std::string& flag : flags) {
    const std::string_view value = std::string_view(flag).substr(flag.find('=') + 1);
    if (flag.starts_with("--benchmark_repetitions=")) {
      repetitions_ = parse_number<int>(value).value_or(0);
    } else if (flag.starts_with("--benchmark_context=")) {
      for (const std::string_view pair : split(value, ","))
        extra_context_[std::string(pair.substr(0, pair.find('=')))] =
            pair.substr(pair.find('=') + 1);
    } else if (flag.starts_with("--benchmark_min_warmup_time")) {
      throw UsageError(flag + ": warming up would warm the cache; use --cache warm");
    } else {
      arguments_.push_back(flag);
    }
  }
  if (repetitions_ < 1) throw UsageError("the repetitions must be 1 or more");
  arguments_.push_back(fmt::format("--benchmark_repetitions={}", repetitions_));
  std::vector<char*> pointers = pointers_to(arguments_);
  int count = static_cast<int>(arguments_.size());
  benchmark::Initialize(&count, pointers.data());
  if (count > 1) throw UsageError(fmt::format("unknown flag {}", pointers[1]));
}

BenchmarkDriver::~BenchmarkDriver() { benchmark::ClearRegisteredBenchmarks(); }

bool BenchmarkDriver::selects(const std::string& name) const {
  const std::string filter = benchmark::GetBenchmarkFilter();
  if (filter.empty() || filter == "all") return true;
  const bool negated = filter.starts_with('-');
  regex_t pattern{};
  if (regcomp(&pattern, filter.c_str() + (negated ? 1 : 0), REG_EXTENDED | REG_NOSUB) != 0) {
    throw UsageError("--benchmark_filter: '" + filter + "' is not a regular expression");
  }
  const bool matches =
      regexec(&pattern, (name + "/iterations:1/manual_time").c_str(), 0, nullptr, 0) == 0;
  regfree(&pattern);
  return matches != negated;
}

void BenchmarkDriver::add(const std::string& name, std::function<Pass()> run_pass) {
  const auto body = [this, run_pass = std::move(run_pass)](benchmark::State& state) {
    while (state.KeepRunning()) {
      // An exception must not cross the library. After one, the remaining cases do nothing.
      try {
        state.SetIterationTime(failure_ ? 0 : run_pass().batch_ms() / 1e3);
      } catch (...) {
        failure_ = std::current_exception();
      }
    }
  };
  // One iteration: calibrating runs would warm the cache.
  benchmark::RegisterBenchmark(name.c_str(), body)
      ->Iterations(1)
      ->UseManualTime()
      ->Unit(benchmark::kMillisecond);
}

void BenchmarkDriver::run(const std::function<void()>& prepare, Result& result) {
  ContextReporter reporter([&](const benchmark::BenchmarkReporter::Context& context) {
    result.context = describe_context(context.cpu_info);
    result.context.insert(extra_context_.begin(), extra_context_.end());
    try {
      prepare();
    } catch (...) {
      failure_ = std::current_exception();
    }
    return !failure_;
  });
  benchmark::RunSpecifiedBenchmarks(&reporter);
  if (failure_) std::rethrow_exception(failure_);
}

}  // namespace feedbench

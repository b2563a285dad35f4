#include "suite/benchmark_flags.h"

#include <benchmark/benchmark.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <regex.h>

#include <set>

#include "feedbench/core/error.h"
#include "feedbench/core/text.h"

namespace feedbench {
namespace {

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

BenchmarkFlags::BenchmarkFlags(const std::vector<std::string>& flags, int usual_repetitions)
    : repetitions(usual_repetitions), context(describe_context(benchmark::CPUInfo::Get())) {
  // They concern calibrating and printing, which are ours.
  const std::set<std::string> without_effect = {"min_time",
                                                "color",
                                                "counters_tabular",
                                                "time_unit",
                                                "report_aggregates_only",
                                                "display_aggregates_only",
                                                "perf_counters",
                                                "format",
                                                "out",
                                                "out_format"};
  const std::set<std::string> false_words = {"0", "f", "n", "false", "no", "off"};
  constexpr std::string_view kPrefix = "--benchmark_";
  for (const std::string& flag : flags) {
    const std::size_t equals = std::min(flag.find('='), flag.size());
    const std::string name =
        flag.starts_with(kPrefix) ? flag.substr(kPrefix.size(), equals - kPrefix.size()) : "";
    const std::string value = flag.substr(std::min(equals + 1, flag.size()));
    if (name == "filter") {
      filter = value;
    } else if (name == "repetitions") {
      repetitions = parse_number<int>(value).value_or(0);
    } else if (name == "list_tests" || name == "enable_random_interleaving") {
      (name == "list_tests" ? only_lists : shuffles) = !false_words.contains(lower_case(value));
    } else if (name == "context") {
      for (const std::string_view pair : split(value, ","))
        context.emplace(pair.substr(0, pair.find('=')), pair.substr(pair.find('=') + 1));
    } else if (name == "min_warmup_time") {
      throw UsageError(flag + ": warming up would warm the cache; use --cache warm");
    } else if (!without_effect.contains(name)) {
      throw UsageError("unknown flag " + flag);
    }
  }
}

bool BenchmarkFlags::selects(const std::string& name) const {
  if (filter.empty() || filter == "all") return true;
  const bool negated = filter.starts_with('-');
  regex_t pattern{};
  if (regcomp(&pattern, filter.c_str() + (negated ? 1 : 0), REG_EXTENDED | REG_NOSUB) != 0) {
    throw UsageError("--benchmark_filter: '" + filter + "' is not a regular expression");
  }
  const bool matches = regexec(&pattern, full_name(name).c_str(), 0, nullptr, 0) == 0;
  regfree(&pattern);
  return matches != negated;
}

}  // namespace feedbench

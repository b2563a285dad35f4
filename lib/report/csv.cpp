#include <fmt/format.h>
#include <fmt/ranges.h>

#include "feedbench/core/text.h"
#include "feedbench/report/report.h"

namespace feedbench {
namespace {

std::string cell(const std::string& raw) {
  std::string text = printable(raw);
  // A spreadsheet would run it as a formula.
  if (text.find_first_of("=+-@") == text.find_first_not_of(' ') && !text.empty())
    text.insert(0, "'");
  if (text.find_first_of(",\";") == std::string::npos) return text;
  std::string quoted = "\"";
  for (const char c : text) quoted.append(c == '"' ? 2 : 1, c);
  return quoted + "\"";
}

std::string cell(double value) { return fmt::format("{:.10g}", value); }
std::string cell(std::uint64_t value) { return std::to_string(value); }
std::string cell(int value) { return std::to_string(value); }
std::string cell(const std::optional<double>& value) { return value ? cell(*value) : ""; }

using Columns = std::vector<std::pair<const char*, std::string>>;

Columns columns_of(const Pass& pass) {
  return {{"role", cell(pass.role)},
          {"reader", cell(pass.reader)},
          {"mount", cell(pass.mount)},
          {"engine", cell(pass.engine)},
          {"decoder", cell(pass.decoder)},
          {"batch", cell(pass.batch)},
          {"threads_used", cell(pass.threads_used)},
          {"depth", cell(pass.depth)},
          {"images", cell(pass.images)},
          {"skipped", cell(pass.skipped)},
          {"seconds", cell(pass.seconds)},
          {"images_per_s", cell(pass.images_per_s())},
          {"batch_ms", cell(pass.batch_ms())},
          {"batch_ms_p50", cell(pass.stage(Stage::wait_batch).percentile_ms(0.5))},
          {"batch_ms_p99", cell(pass.stage(Stage::wait_batch).percentile_ms(0.99))},
          {"first_batch_ms", cell(pass.first_batch_ms)},
          {"cpu_ms_per_image", cell(pass.cpu_ms_per_image())},
          {"cache", cell(pass.cache)},
          {"short", pass.is_short() ? "true" : "false"},
          {"bytes_read", cell(pass.bytes_read)},
          {"storage_bytes", cell(pass.storage_bytes)},
          {"storage_operations", cell(pass.storage_operations)},
          {"iops_share", cell(pass.iops_share)},
          {"bandwidth_share", cell(pass.bandwidth_share)},
          {"accelerator_utilization", cell(pass.accelerator_utilization)},
          {"bottleneck", cell(pass.bottleneck)},
          {"accelerator_busy", cell(pass.accelerator_busy)}};
}

Columns columns_of(const Probe& probe) {
  return {{"mount", cell(probe.mount)},
          {"engine", cell(probe.engine)},
          {"limit", cell(probe.limit)},
          {"cached", probe.cached ? "true" : "false"},
          {"iops", cell(probe.iops)},
          {"bytes_per_s", cell(probe.bytes_per_s)},
          {"latency_ms_p50", cell(probe.latency_ms_p50)},
          {"knee_depth", cell(probe.knee_depth)},
          {"files_per_s", cell(probe.files_per_s)},
          {"opens_per_s", cell(probe.opens_per_s)},
          {"write_iops", cell(probe.write_iops)},
          {"write_bytes_per_s", cell(probe.write_bytes_per_s)},
          {"fsync_ms_p50", cell(probe.fsync_ms_p50)}};
}

template <class Row>
std::string table_of(const std::vector<Row>& rows) {
  std::string out;
  for (const auto& [name, value] : columns_of(Row())) out += fmt::format("{},", name);
  out.back() = '\n';
  for (const Row& row : rows) {
    for (const auto& [name, value] : columns_of(row)) out += value + ",";
    out.back() = '\n';
  }
  return out;
}

}  // namespace

std::string csv_report(const Result& result) {
  std::vector<Pass> passes = result.passes;
  std::erase_if(passes, [](const Pass& pass) { return !pass.has_role(PassRole::load); });
  return passes.empty() && !result.probes.empty() ? table_of(result.probes) : table_of(passes);
}

}  // namespace feedbench

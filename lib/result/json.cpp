#include "feedbench/result/json.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cerrno>
#include <numeric>

#include "feedbench/core/file.h"
#include "feedbench/core/text.h"
#include "result/json_keys.h"

namespace feedbench {
namespace {

using json::Json;
using json::write;

Json pass_row(const Pass& pass) {
  Json row = write(pass);
  row["name"] = pass.name();
  row["real_time"] = pass.batch_ms();
  row["cpu_time"] = pass.cpu_ms_per_image() * pass.batch;
  row["time_unit"] = "ms";
  row["short"] = pass.is_short();
  row["images_per_s"] = pass.images_per_s();
  row["frames_decoded_per_image"] = nullptr;
  if (pass.frames_decoded) row["frames_decoded_per_image"] = pass.frames_decoded_per_image();
  row["cpu_ms_per_image"] = pass.cpu_ms_per_image();
  const Histogram& waits = pass.stage(Stage::wait_batch);
  row["batch_ms_p50"] = waits.count > 0 ? Json(waits.percentile_ms(0.5)) : Json();
  row["batch_ms_p99"] = waits.count > 0 ? Json(waits.percentile_ms(0.99)) : Json();
  // Another loader's reads are known only from the files that it is said to read.
  for (const char* key : {"encoded_bytes", "bytes_read", "files_opened"}) {
    if (pass.is_users_loader() && row[key] == 0) row[key] = nullptr;
  }
  row["operations_per_image"] =
      pass.storage_operations ? Json(ratio(*pass.storage_operations, pass.images)) : Json();
  for (const auto& [name, count] : pass.nfs_rpcs)
    row["nfs_rpcs_per_image"][name] = ratio(count, pass.images);
  for (const auto& [name, histogram] : pass.stages) {
    if (const auto stage = find_named<Stage>(name)) row["stages"][name]["busy"] = pass.busy(*stage);
  }
  if (!pass.accelerator_utilization) row.erase("accelerator_utilization");
  return row;
}

// Google Benchmark's aggregate rows.
struct Statistic {
  const char* name;
  const char* unit;
  double (*of)(const std::vector<double>& values);
};

double mean_of(const std::vector<double>& values) {
  return ratio(std::accumulate(values.begin(), values.end(), 0.0), values.size());
}

double deviation_of(const std::vector<double>& values) {
  return relative_spread(values) * mean_of(values);
}

constexpr std::array<Statistic, 4> kStatistics = {{{"mean", "time", mean_of},
                                                   {"median", "time", median_of},
                                                   {"stddev", "time", deviation_of},
                                                   {"cv", "percentage", relative_spread}}};

Json benchmark_rows(const Result& result) {
  Json rows = Json::array();
  int family = 0;
  for (Case row : cases_of(result)) {
    std::sort(row.passes.begin(), row.passes.end());  // Back into the order in which they ran.
    const std::string name = row.typical().name();
    const Json common = {{"run_name", name},
                         {"family_index", family++},
                         {"per_family_instance_index", 0},
                         {"repetitions", row.passes.size()},
                         {"threads", 1},
                         {"time_unit", "ms"}};
    const std::size_t first = rows.size();
    for (const Pass* pass : row.passes) {
      rows.push_back(pass_row(*pass));
      rows.back().update(common);
      rows.back().update({{"run_type", "iteration"},
                          {"iterations", 1},
                          {"repetition_index", rows.size() - 1 - first}});
    }
    if (row.passes.size() < 2) continue;
    for (const Statistic& statistic : kStatistics) {
      Json summary = common;
      summary.update({{"name", fmt::format("{}_{}", name, statistic.name)},
                      {"run_type", "aggregate"},
                      {"aggregate_name", statistic.name},
                      {"aggregate_unit", statistic.unit},
                      {"iterations", row.passes.size()}});
      for (const char* key : {"real_time", "cpu_time", "images_per_s"}) {
        std::vector<double> values(row.passes.size());
        for (std::size_t i = 0; i < values.size(); ++i) rows[first + i][key].get_to(values[i]);
        summary[key] = statistic.of(values);
      }
      rows.push_back(std::move(summary));
    }
  }
  return rows;
}

Figures plain_figures(const Json& object) {
  Figures figures;
  for (const auto& [key, value] : object.items()) {
    if (value.is_primitive() && !value.is_string()) json::read(value, figures[key]);
  }
  return figures;
}

}  // namespace

Result json::read_result(const Json& json, const std::string& name) {
  if (!json.contains("schema_version") || !json.contains("benchmarks"))
    throw UsageError(name + ": not a saved feedbench result");
  if (json["schema_version"].get<int>() > kSchemaVersion) {
    throw UsageError(fmt::format("{}: its schema version {} needs a newer feedbench", name,
                                 json["schema_version"].dump()));
  }
  Result result;
  read(json, result);
  for (std::size_t i = 0; i < result.mounts.size(); ++i) {
    Mount& mount = result.mounts[i];
    if (mount.is_object_store && !json["mounts"][i].contains("capabilities"))
      mount.capabilities = capabilities_of_objects(mount.is_aws);
  }
  Json::object_t context = json.at("context").get_ref<const Json::object_t&>();
  if (const auto date = context.extract("date")) date.mapped().get_to(result.date);
  if (const auto host = context.extract("host_name"))
    host.mapped().get_to(result.machine.host_name);
  for (const auto& [key, value] : context) result.context[key] = value.dump();
  for (const Json& row : json["benchmarks"]) {
    if (row.at("run_type") == "iteration") read(row, result.passes.emplace_back());
  }
  read(json.value("diagnostics", Json::array()), result.passes);
  result.public_command = json.value("public_command", result.command);
  return result;
}

std::string json::lay_out(const Json& json, std::size_t flat_keys, const std::string& indent) {
  const bool is_flat =
      std::all_of(json.begin(), json.end(), [](const Json& part) { return part.is_primitive(); });
  if (is_flat && (json.is_array() || json.size() <= flat_keys))
    return json.dump(-1, ' ', false, Json::error_handler_t::replace);
  std::vector<std::string> lines;
  for (const auto& part : json.items()) {
    const std::string key = json.is_object() ? lay_out(part.key()) + ": " : "";
    lines.push_back(
        fmt::format("{} {}{}", indent, key, lay_out(part.value(), flat_keys, indent + " ")));
  }
  return fmt::format("{}\n{}\n{}{}", json.is_object() ? '{' : '[', fmt::join(lines, ",\n"), indent,
                     json.is_object() ? '}' : ']');
}

std::string to_json_text(const Result& result) {
  Json json = write(result);
  json["schema_version"] = kSchemaVersion;
  json["bottleneck"] = result.verdict.bottleneck;
  if (result.public_command != result.command) json["public_command"] = result.public_command;
  json["context"] = {{"date", result.date}, {"host_name", result.machine.host_name}};
  for (const auto& [key, text] : result.context) {
    const Json value = Json::parse(text, nullptr, false);
    json["context"][key] = value.is_discarded() ? Json(text) : value;
  }
  json["benchmarks"] = benchmark_rows(result);
  json["diagnostics"] = Json::array();
  for (const Pass& pass : result.passes) {
    if (!pass.has_role(PassRole::load)) json["diagnostics"].push_back(pass_row(pass));
  }
  return json::lay_out(json) + "\n";
}

Result result_from_json(std::string_view text, const std::string& name) {
  try {
    return json::read_result(json::parse(text), name);
  } catch (const Json::exception& error) {
    throw UsageError(
        fmt::format("{}: not a saved feedbench result: {}", name, json::reason_of(error)));
  } catch (const json::WrongValue& error) {
    throw UsageError(fmt::format("{}: not a saved feedbench result: {}", name, error.what()));
  }
}

Figures figures_by_key(const Probe& probe) {
  Figures figures = plain_figures(write(probe));
  figures.erase("burst");
  return figures;
}

Figures figures_by_key(const Pass& pass) {
  Figures figures = plain_figures(pass_row(pass));
  figures.emplace("accelerator_utilization", Figure());
  return figures;
}

Figures figures_by_key(const StorageVerdict& storage) { return plain_figures(write(storage)); }

Result load_result(const std::string& path) {
  const auto text = read_text(path);
  if (!text) throw UsageError(fmt::format("{}: {}", path, errno_text(errno)));
  return result_from_json(*text, path);
}

}  // namespace feedbench

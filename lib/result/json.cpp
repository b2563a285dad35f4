#include "feedbench/result/json.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <boost/preprocessor.hpp>
#include <cerrno>
#include <nlohmann/json.hpp>
#include <numeric>

#include "feedbench/core/file.h"
#include "feedbench/core/text.h"

namespace feedbench {
namespace {

using Json = nlohmann::json;

// Lists a struct's JSON keys once, for reading and for writing. They are its members' names.
#define VISIT(repetition, unused, name) visit(BOOST_PP_STRINGIZE(name), value.name);
#define VISIT_ALL(...) BOOST_PP_SEQ_FOR_EACH(VISIT, , BOOST_PP_VARIADIC_TO_SEQ(__VA_ARGS__))
#define KEYS(Type, ...) \
  void fields(Type& value, auto& visit) { VISIT_ALL(__VA_ARGS__) }

KEYS(Machine, cpu, simd, cpus, usable_cpus, memory_bytes, usable_memory_bytes, kernel, cloud,
     build_type, libraries);
KEYS(NfsFacts, version, rsize, nconnect);
KEYS(Capabilities, is_cached_here, takes_writes, counts_requests, charges_for_requests);
KEYS(Mount, label, type, point, source, options, device_model, read_ahead_kb, nfs, is_object_store,
     is_aws, capabilities);
KEYS(ProbeStep, depth, block_bytes, iops, latency_ms_p50, latency_ms_p90, latency_ms_p99);
KEYS(Burst, seconds, iops_before, iops_after);
KEYS(RatePoint, seconds, rate);
KEYS(Probe, mount, engine, method, cached, iops, iops_spread, latency_ms_p50, knee_depth, limit,
     depths, block_sizes, bytes_per_s, bytes_per_s_spread, bandwidth_is_lower_bound, files_per_s,
     opens_per_s, stats_per_s, listed_per_s, timeline, sustained_seconds, burst, iops_after_passes,
     tiers, open_ms, data_share, first_byte_ms, connection_bytes_per_s, has_large_objects,
     refused_share, threads);
KEYS(RankFigures, rank, images, seconds, images_per_s);
KEYS(Pass, role, reader, engine, decoder, mount, batch, threads_used, depth, images, skipped,
     batches, encoded_bytes, bytes_read, files_opened, seconds, cpu_seconds, usable_cpus,
     throttled_seconds, first_batch_ms, stages, timeline, cache, storage_bytes, storage_operations,
     nfs_rpcs, nfs_round_trip_ms, other_cpus, other_bytes, other_operations, requests, retries,
     refusals, frames_decoded, fetcher_busy, lock_wait_share, step_ms, accelerator_utilization,
     stall_seconds, ranks, bottleneck, rule, figures, evidence, iops_share, bandwidth_share,
     open_share, warnings);
KEYS(Conversion, reader, mount, resized, packed, images, distinct_images, bytes_per_image,
     seconds_per_image, shorter_side, keyframe_interval);
KEYS(DataShape, format, synthetic, mount, files, samples, samples_estimated, classes, ignored,
     mean_bytes, mean_megapixels, shuffle_run, list_seconds, other_mounts, label_file_per_image,
     reads_per_epoch, list_requests, keyframe_interval, frame_step, clip);
KEYS(Settings, size, fit, dtype, layout, cache, shuffle_buffer, ranks, accelerator, crop_share);
KEYS(FrameTimes, thread_wait_ms, decode_ms, resize_ms, detector_wait_ms, step_ms);
KEYS(LiveStreams, reader, streams, fps, frames, late_frames, latency_ms_p50, latency_ms_p99,
     streams_held, batch, seconds, times, limit);
KEYS(Statement, id, figures, parts);
KEYS(AdviceStep, kind, text, figures);
KEYS(Trial, reader, steps, how, builds_on, cold);
KEYS(Advice, kind, change, images_per_s, measured, speedup, epoch_seconds, conversion_seconds,
     conversion_bytes, pays_after_epochs, needs, steps, conditions, loader, recipe, how);
KEYS(PytorchVerdict, images_per_s, bottleneck);
KEYS(Verdict, bottleneck, rule, figures, statements, sentences, epoch_seconds, pytorch_workers,
     pytorch, fits_in_memory, later_epoch_seconds, requests_per_epoch, dollars_per_epoch);
KEYS(Problem, path, offset, reason, skipped);
void fields(WatchedMount& value, auto& visit) {
  VISIT_ALL(mount, operations_per_s, bytes_per_s, in_flight, latency_ms, nfs_rpcs_per_s,
            is_counted);
  visit("own_share", value.program_share);
}
KEYS(MeanSize, shorter_side, pixels);
KEYS(SampleStep, name, ms_per_image, cpu_ms_per_image, blocked_ms_per_image, input, output,
     keeps_form);
KEYS(TrainingRank, rank, images_per_s, waiting_share, step_ms);
KEYS(WaitingPoint, seconds, waiting_share);
KEYS(Training, loader, dataset, line, versions, batch, workers, prefetch, persistent_workers,
     samples, images_per_s, waiting_share, step_ms, batches, seconds, startup_seconds, epoch_starts,
     epoch_start_share, timeline, ranks, slowest_rank, steps, ms_per_image, cpu_ms_per_image,
     worker_cpu_ms_per_image, loop_cpu_ms_per_image, worker_cpus, worker_threads, memory_bytes,
     worker_growth_bytes, batch_bytes, shm_bytes, uses_gpu);
KEYS(Gpu, name, utilization, used);
void fields(Watched& value, auto& visit) {
  VISIT_ALL(seconds, samples, processes, cpus_busy, usable_cpus, run_queue_wait, throttled_share,
            waiting_for_io, waiting_in_metadata, busy_threads, read_bytes_per_s,
            storage_bytes_per_s, mounts, exit_status, training, validation, gpus, reads_are_visible,
            idle_seconds);
  visit("own_cpu_share", value.watcher_cpu_share);
}
KEYS(Result, version, command, machine, mounts, settings, data, probes, conversions, live, watched,
     problems, notes, verdict, advice, trials, cameras);

#undef KEYS
#undef VISIT_ALL
#undef VISIT

template <template <class...> class Kind, class Value>
constexpr bool kIs = false;
template <template <class...> class Kind, class... Parts>
constexpr bool kIs<Kind, Kind<Parts...>> = true;

// Sparse: bucket, count, bucket, count...
Json write(const Histogram& histogram) {
  std::vector<std::uint64_t> buckets;
  for (std::size_t i = 0; i < histogram.buckets.size(); ++i) {
    if (histogram.buckets[i] > 0) buckets.insert(buckets.end(), {i, histogram.buckets[i]});
  }
  return {{"count", histogram.count},
          {"total_ns", histogram.total_ns},
          {"buckets", buckets},
          {"ms_p50", histogram.percentile_ms(0.5)},
          {"ms_p99", histogram.percentile_ms(0.99)}};
}

template <class Value>
Json write(const Value& value) {
  Json json;
  if constexpr (std::is_floating_point_v<Value>) {
    if (std::isfinite(value)) json = value;
  } else if constexpr (std::is_same_v<Value, Figure>) {
    std::visit(
        [&]<class Kind>(const Kind& known) {
          if constexpr (!std::is_same_v<Kind, std::monostate>) json = write(known);
        },
        value.value);
  } else if constexpr (std::is_arithmetic_v<Value> || std::is_same_v<Value, std::string>) {
    json = value;
  } else if constexpr (kIs<std::optional, Value>) {
    if (value) json = write(*value);
  } else if constexpr (kIs<std::vector, Value>) {
    json = Json::array();
    for (const auto& item : value) json.push_back(write(item));
  } else if constexpr (kIs<std::map, Value>) {
    json = Json::object();
    for (const auto& [key, item] : value) json[key] = write(item);
  } else {
    auto visit = [&](const char* key, const auto& field) { json[key] = write(field); };
    fields(const_cast<Value&>(value), visit);
  }
  return json;
}

void read(const Json& json, Histogram& histogram) {
  json.at("total_ns").get_to(histogram.total_ns);
  const Json& buckets = json.at("buckets");
  for (std::size_t i = 0; i + 1 < buckets.size(); i += 2) {
    const auto bucket = std::min<std::size_t>(buckets.at(i).get<std::size_t>(), 2047);
    histogram.buckets.resize(std::max(histogram.buckets.size(), bucket + 1));
    histogram.count += buckets.at(i + 1).get_to(histogram.buckets[bucket]);
  }
}

void read(const Json& json, Figure& figure) {
  if (json.is_boolean()) figure = json.get<bool>();
  if (json.is_number()) figure = json.get<double>();
  if (json.is_string()) figure = json.get<std::string>();
}

// A key that is absent or null keeps its default, and an unknown one is passed over.
template <class Value>
void read(const Json& json, Value& value) {
  if constexpr (std::is_arithmetic_v<Value> || std::is_same_v<Value, std::string>) {
    json.get_to(value);
  } else if constexpr (kIs<std::optional, Value>) {
    if (!json.is_null()) read(json, value.emplace());
  } else if constexpr (kIs<std::vector, Value>) {
    for (const Json& item : json.get_ref<const Json::array_t&>()) read(item, value.emplace_back());
  } else if constexpr (kIs<std::map, Value>) {
    for (const auto& [key, item] : json.get_ref<const Json::object_t&>()) read(item, value[key]);
  } else {
    const auto& object = json.get_ref<const Json::object_t&>();
    auto visit = [&](const char* key, auto& field) {
      if (const auto found = object.find(key); found != object.end() && !found->second.is_null())
        read(found->second, field);
    };
    fields(value, visit);
  }
}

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

Result read_result(const Json& json, const std::string& name) {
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

// Indented, but with short lists and histograms on one line each.
std::string lay_out(const Json& json, const std::string& indent) {
  const bool is_flat =
      std::all_of(json.begin(), json.end(), [](const Json& part) { return part.is_primitive(); });
  if (is_flat && (json.is_array() || json.size() <= 6))
    return json.dump(-1, ' ', false, Json::error_handler_t::replace);
  std::vector<std::string> lines;
  for (const auto& part : json.items()) {
    const std::string key = json.is_object() ? lay_out(part.key(), "") + ": " : "";
    lines.push_back(fmt::format("{} {}{}", indent, key, lay_out(part.value(), indent + " ")));
  }
  return fmt::format("{}\n{}\n{}{}", json.is_object() ? '{' : '[', fmt::join(lines, ",\n"), indent,
                     json.is_object() ? '}' : ']');
}

}  // namespace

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
  return lay_out(json, "") + "\n";
}

Result result_from_json(std::string_view text, const std::string& name) {
  try {
    const auto limit_depth = [&](int depth, Json::parse_event_t /*event*/, const Json& /*parsed*/) {
      if (depth > 32) throw UsageError(name + ": not a saved feedbench result");
      return true;
    };
    return read_result(Json::parse(text, limit_depth), name);
  } catch (const Json::exception& error) {
    const std::string_view reason = error.what();
    throw UsageError(fmt::format("{}: not a saved feedbench result: {}", name,
                                 reason.substr(reason.find(' ') + 1, 200)));
  }
}

Result load_result(const std::string& path) {
  const auto text = read_text(path);
  if (!text) throw UsageError(fmt::format("{}: {}", path, errno_text(errno)));
  return result_from_json(*text, path);
}

}  // namespace feedbench

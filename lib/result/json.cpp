#include "feedbench/result/json.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cerrno>
#include <nlohmann/json.hpp>
#include <numeric>

#include "feedbench/core/file.h"
#include "feedbench/core/text.h"

namespace feedbench {
namespace {

using Json = nlohmann::json;

// Each `fields` lists a struct's JSON keys once, for reading and for writing.
#define FIELD(name) visit(#name, value.name)

void fields(Machine& value, auto& visit) {
  FIELD(cpu), FIELD(simd), FIELD(cpus), FIELD(usable_cpus), FIELD(memory_bytes),
      FIELD(usable_memory_bytes);
  FIELD(kernel), FIELD(cloud), FIELD(build_type), FIELD(libraries);
}
void fields(NfsFacts& value, auto& visit) { FIELD(version), FIELD(rsize), FIELD(nconnect); }
void fields(Capabilities& value, auto& visit) {
  FIELD(is_cached_here), FIELD(takes_writes), FIELD(counts_requests), FIELD(charges_for_requests);
}
void fields(Mount& value, auto& visit) {
  FIELD(label), FIELD(type), FIELD(point), FIELD(source), FIELD(options), FIELD(device_model),
      FIELD(read_ahead_kb), FIELD(nfs), FIELD(is_object_store), FIELD(is_aws), FIELD(capabilities);
}
void fields(ProbeStep& value, auto& visit) {
  FIELD(depth), FIELD(block_bytes), FIELD(iops), FIELD(latency_ms_p50), FIELD(latency_ms_p90),
      FIELD(latency_ms_p99);
}
void fields(Burst& value, auto& visit) { FIELD(seconds), FIELD(iops_before), FIELD(iops_after); }
void fields(RatePoint& value, auto& visit) { FIELD(seconds), FIELD(rate); }
void fields(Probe& value, auto& visit) {
  FIELD(mount), FIELD(engine), FIELD(method), FIELD(cached), FIELD(iops), FIELD(iops_spread),
      FIELD(latency_ms_p50);
  FIELD(knee_depth), FIELD(limit), FIELD(depths), FIELD(block_sizes), FIELD(bytes_per_s),
      FIELD(bytes_per_s_spread);
  FIELD(bandwidth_is_lower_bound), FIELD(files_per_s), FIELD(opens_per_s), FIELD(stats_per_s),
      FIELD(listed_per_s);
  FIELD(timeline), FIELD(sustained_seconds), FIELD(burst), FIELD(iops_after_passes), FIELD(tiers),
      FIELD(open_ms), FIELD(data_share);
  FIELD(first_byte_ms), FIELD(connection_bytes_per_s), FIELD(has_large_objects),
      FIELD(refused_share), FIELD(threads);
}
void fields(RankFigures& value, auto& visit) {
  FIELD(rank), FIELD(images), FIELD(seconds), FIELD(images_per_s);
}
void fields(Pass& value, auto& visit) {
  FIELD(role), FIELD(reader), FIELD(engine), FIELD(decoder), FIELD(mount), FIELD(batch),
      FIELD(threads_used), FIELD(depth);
  FIELD(images), FIELD(skipped), FIELD(batches), FIELD(encoded_bytes), FIELD(bytes_read),
      FIELD(files_opened);
  FIELD(seconds), FIELD(cpu_seconds), FIELD(usable_cpus), FIELD(throttled_seconds),
      FIELD(first_batch_ms), FIELD(stages), FIELD(timeline);
  FIELD(cache), FIELD(storage_bytes), FIELD(storage_operations), FIELD(nfs_rpcs),
      FIELD(nfs_round_trip_ms), FIELD(other_cpus), FIELD(other_bytes), FIELD(other_operations);
  FIELD(requests), FIELD(retries), FIELD(refusals), FIELD(frames_decoded), FIELD(fetcher_busy),
      FIELD(lock_wait_share);
  FIELD(step_ms), FIELD(accelerator_utilization), FIELD(stall_seconds), FIELD(ranks);
  FIELD(bottleneck), FIELD(rule), FIELD(figures), FIELD(evidence), FIELD(iops_share),
      FIELD(bandwidth_share), FIELD(open_share), FIELD(warnings);
}
void fields(Conversion& value, auto& visit) {
  FIELD(reader), FIELD(mount), FIELD(resized), FIELD(packed), FIELD(images), FIELD(distinct_images),
      FIELD(bytes_per_image), FIELD(seconds_per_image), FIELD(shorter_side),
      FIELD(keyframe_interval);
}
void fields(DataShape& value, auto& visit) {
  FIELD(format), FIELD(synthetic), FIELD(mount), FIELD(files), FIELD(samples),
      FIELD(samples_estimated), FIELD(classes), FIELD(ignored);
  FIELD(mean_bytes), FIELD(mean_megapixels), FIELD(shuffle_run), FIELD(list_seconds),
      FIELD(other_mounts), FIELD(label_file_per_image), FIELD(reads_per_epoch),
      FIELD(list_requests);
  FIELD(keyframe_interval), FIELD(frame_step), FIELD(clip);
}
void fields(Settings& value, auto& visit) {
  FIELD(size), FIELD(fit), FIELD(dtype), FIELD(layout), FIELD(cache), FIELD(shuffle_buffer),
      FIELD(ranks), FIELD(accelerator), FIELD(crop_share);
}
void fields(FrameTimes& value, auto& visit) {
  FIELD(thread_wait_ms), FIELD(decode_ms), FIELD(resize_ms), FIELD(detector_wait_ms),
      FIELD(step_ms);
}
void fields(LiveStreams& value, auto& visit) {
  FIELD(reader), FIELD(streams), FIELD(fps), FIELD(frames), FIELD(late_frames),
      FIELD(latency_ms_p50), FIELD(latency_ms_p99), FIELD(streams_held);
  FIELD(batch), FIELD(seconds), FIELD(times), FIELD(limit);
}
void fields(Statement& value, auto& visit) { FIELD(id), FIELD(figures), FIELD(parts); }
void fields(AdviceStep& value, auto& visit) { FIELD(kind), FIELD(text), FIELD(figures); }
void fields(Trial& value, auto& visit) {
  FIELD(reader), FIELD(steps), FIELD(how), FIELD(builds_on), FIELD(cold);
}
void fields(Advice& value, auto& visit) {
  FIELD(kind), FIELD(change), FIELD(images_per_s), FIELD(measured), FIELD(speedup),
      FIELD(epoch_seconds);
  FIELD(conversion_seconds), FIELD(conversion_bytes), FIELD(pays_after_epochs), FIELD(needs),
      FIELD(steps), FIELD(conditions), FIELD(loader), FIELD(recipe), FIELD(how);
}
void fields(PytorchVerdict& value, auto& visit) { FIELD(images_per_s), FIELD(bottleneck); }
void fields(Verdict& value, auto& visit) {
  FIELD(bottleneck), FIELD(rule), FIELD(figures), FIELD(statements), FIELD(sentences),
      FIELD(epoch_seconds), FIELD(pytorch_workers), FIELD(pytorch), FIELD(fits_in_memory),
      FIELD(later_epoch_seconds), FIELD(requests_per_epoch), FIELD(dollars_per_epoch);
}
void fields(Problem& value, auto& visit) {
  FIELD(path), FIELD(offset), FIELD(reason), FIELD(skipped);
}
void fields(WatchedMount& value, auto& visit) {
  FIELD(mount), FIELD(operations_per_s), FIELD(bytes_per_s), FIELD(in_flight), FIELD(latency_ms),
      FIELD(nfs_rpcs_per_s), FIELD(is_counted), visit("own_share", value.program_share);
}
void fields(MeanSize& value, auto& visit) { FIELD(shorter_side), FIELD(pixels); }
void fields(SampleStep& value, auto& visit) {
  FIELD(name), FIELD(ms_per_image), FIELD(cpu_ms_per_image), FIELD(blocked_ms_per_image),
      FIELD(input), FIELD(output), FIELD(keeps_form);
}
void fields(TrainingRank& value, auto& visit) {
  FIELD(rank), FIELD(images_per_s), FIELD(waiting_share), FIELD(step_ms);
}
void fields(WaitingPoint& value, auto& visit) { FIELD(seconds), FIELD(waiting_share); }
void fields(Training& value, auto& visit) {
  FIELD(loader), FIELD(dataset), FIELD(line), FIELD(versions), FIELD(batch), FIELD(workers),
      FIELD(prefetch), FIELD(persistent_workers), FIELD(samples), FIELD(images_per_s),
      FIELD(waiting_share), FIELD(step_ms), FIELD(batches), FIELD(seconds), FIELD(startup_seconds),
      FIELD(epoch_starts), FIELD(epoch_start_share), FIELD(timeline), FIELD(ranks),
      FIELD(slowest_rank), FIELD(steps), FIELD(ms_per_image), FIELD(cpu_ms_per_image),
      FIELD(worker_cpu_ms_per_image), FIELD(loop_cpu_ms_per_image), FIELD(worker_cpus),
      FIELD(worker_threads), FIELD(memory_bytes), FIELD(worker_growth_bytes), FIELD(batch_bytes),
      FIELD(shm_bytes), FIELD(uses_gpu);
}
void fields(Gpu& value, auto& visit) { FIELD(name), FIELD(utilization), FIELD(used); }
void fields(Watched& value, auto& visit) {
  FIELD(seconds), FIELD(samples), FIELD(processes), FIELD(cpus_busy), FIELD(usable_cpus),
      FIELD(run_queue_wait), FIELD(throttled_share), FIELD(waiting_for_io);
  FIELD(waiting_in_metadata), FIELD(busy_threads), FIELD(read_bytes_per_s),
      FIELD(storage_bytes_per_s), FIELD(mounts), FIELD(exit_status),
      visit("own_cpu_share", value.watcher_cpu_share);
  FIELD(training), FIELD(validation), FIELD(gpus), FIELD(reads_are_visible), FIELD(idle_seconds);
}
void fields(Result& value, auto& visit) {
  FIELD(version), FIELD(command), FIELD(machine), FIELD(mounts), FIELD(settings), FIELD(data),
      FIELD(probes), FIELD(conversions);
  FIELD(live), FIELD(watched), FIELD(problems), FIELD(notes), FIELD(verdict), FIELD(advice),
      FIELD(trials), FIELD(cameras);
}

#undef FIELD

template <class Value>
constexpr bool kIsOptional = false;
template <class Value>
constexpr bool kIsOptional<std::optional<Value>> = true;
template <class Value>
constexpr bool kIsVector = false;
template <class Value>
constexpr bool kIsVector<std::vector<Value>> = true;
template <class Value>
constexpr bool kIsMap = false;
template <class Value>
constexpr bool kIsMap<std::map<std::string, Value>> = true;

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
  } else if constexpr (kIsOptional<Value>) {
    if (value) json = write(*value);
  } else if constexpr (kIsVector<Value>) {
    json = Json::array();
    for (const auto& item : value) json.push_back(write(item));
  } else if constexpr (kIsMap<Value>) {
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
  } else if constexpr (kIsOptional<Value>) {
    if (!json.is_null()) read(json, value.emplace());
  } else if constexpr (kIsVector<Value>) {
    for (const Json& item : json.get_ref<const Json::array_t&>()) read(item, value.emplace_back());
  } else if constexpr (kIsMap<Value>) {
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
  for (const auto& [name, histogram] : pass.stages) row["stages"][name]["busy"] = pass.busy(name);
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

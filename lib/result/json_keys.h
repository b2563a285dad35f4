#pragma once

#include <fmt/format.h>

#include <boost/preprocessor.hpp>
#include <nlohmann/json.hpp>

#include "feedbench/result/result.h"

/// The JSON keys of each struct in a Result, and reading and writing by them.
namespace feedbench::json {

using Json = nlohmann::json;

/// It starts with the keys that lead to the value.
class WrongValue : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

inline std::string_view reason_of(const Json::exception& error) {
  const std::string_view reason = error.what();
  return reason.substr(reason.find(' ') + 1, 200);
}

/// Throws Json::exception, or WrongValue for nesting that no file of ours has.
inline Json parse(std::string_view text) {
  return Json::parse(text, [](int depth, Json::parse_event_t /*event*/, const Json& /*parsed*/) {
    if (depth > 32) throw WrongValue("it is nested too deeply");
    return true;
  });
}

/// Indented, but with short lists and objects of up to `flat_keys` plain values on one line each.
std::string lay_out(const Json& json, std::size_t flat_keys = 6, const std::string& indent = "");

/// Throws as `parse` does, and UsageError.
Result read_result(const Json& json, const std::string& name);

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
     is_aws, capabilities, folders, folder_numbers, others_bytes_per_s);
KEYS(ProbeStep, depth, block_bytes, iops, latency_ms_p50, latency_ms_p90, latency_ms_p99, direction,
     pattern);
KEYS(Burst, seconds, iops_before, iops_after);
KEYS(RatePoint, seconds, rate);
KEYS(Probe, mount, engine, method, cached, iops, iops_spread, latency_ms_p50, knee_depth, limit,
     depths, block_sizes, bytes_per_s, bytes_per_s_spread, bandwidth_is_lower_bound, files_per_s,
     opens_per_s, stats_per_s, listed_per_s, timeline, sustained_seconds, burst, iops_after_passes,
     tiers, open_ms, data_share, first_byte_ms, connection_bytes_per_s, has_large_objects,
     refused_share, threads, bytes_per_s_small_pages, file_bytes, tiny_files_per_s, span_bytes,
     jobs, write_bytes_per_s, write_iops, fsync_ms_p50);
KEYS(RankFigures, rank, images, seconds, images_per_s);
KEYS(Pass, role, reader, engine, decoder, mount, batch, threads_used, depth, images, skipped,
     batches, encoded_bytes, bytes_read, files_opened, seconds, cpu_seconds, usable_cpus,
     throttled_seconds, first_batch_ms, stages, timeline, cache, storage_bytes, storage_operations,
     nfs_rpcs, nfs_round_trip_ms, other_cpus, other_bytes, other_operations, requests, retries,
     refusals, frames_decoded, fetcher_busy, lock_wait_share, step_ms, accelerator_utilization,
     stall_seconds, ranks, bottleneck, rule, figures, evidence, iops_share, bandwidth_share,
     open_share, accelerator_busy, is_cut, warnings);
KEYS(Conversion, reader, mount, resized, packed, images, distinct_images, bytes_per_image,
     seconds_per_image, shorter_side, keyframe_interval);
KEYS(DataShape, format, synthetic, mount, files, samples, samples_estimated, classes, ignored,
     mean_bytes, mean_megapixels, shuffle_run, list_seconds, other_mounts, label_file_per_image,
     reads_per_epoch, list_requests, keyframe_interval, frame_step, clip, has_masks,
     samples_in_chunk);
KEYS(Settings, size, fit, dtype, layout, cache, shuffle_buffer, ranks, accelerator, crop_share,
     accelerators, shrunk_by, augment);
KEYS(SampleKind, share, bytes, deviation_bytes, codec, width, height, channels, chroma_step_x,
     chroma_step_y, progressive, lossless);
KEYS(WorkloadData, like, sizes, samples, container, samples_per_file, indexed, gzip,
     keyframe_interval, frame_step, clip, mask_bytes);
KEYS(TrainingStep, batch, step_ms);
KEYS(WorkloadSettings, readers, batches, decoder, engine, threads, depth, shuffle_buffer,
     cpu_ms_per_image, width, height, fit, dtype, layout, crop_share, augment, upright, bits, mean,
     deviation, accelerator, step_ms, step_images_per_s, accelerators, streams, fps, stream_seconds,
     checkpoint_bytes, checkpoint_every_seconds, cache, samples_per_pass, repetitions, seconds,
     seed, probe, only_probe, write, sustain_seconds, ranks);
KEYS(Workload, name, model, source, data, accelerators, settings);
KEYS(Checkpoint, mount, bytes, seconds, bytes_per_s, images_per_s, images_per_s_before, is_whole);
KEYS(StorageVerdict, mount, delivers_images_per_s, delivers_bytes_per_s, limit, measured,
     is_lower_bound, needs_bytes_per_s, needs_iops, accelerators_fed, passes);
KEYS(FrameTimes, thread_wait_ms, decode_ms, resize_ms, detector_wait_ms, step_ms);
KEYS(LiveStreams, reader, streams, fps, frames, late_frames, latency_ms_p50, latency_ms_p99,
     streams_held, batch, seconds, times, limit);
KEYS(Statement, id, figures, parts);
KEYS(AdviceStep, kind, text, figures);
KEYS(Trial, reader, steps, how, builds_on, cold);
KEYS(Advice, kind, change, images_per_s, measured, speedup, epoch_seconds, conversion_seconds,
     conversion_bytes, pays_after_epochs, needs, steps, conditions, loader, fed_share, recipe, how,
     framework, effects, effect);
KEYS(PytorchVerdict, images_per_s, bottleneck);
KEYS(Verdict, bottleneck, rule, figures, statements, sentences, epoch_seconds, pytorch_workers,
     pytorch, fits_in_memory, later_epoch_seconds, requests_per_epoch, dollars_per_epoch, storage,
     ranking);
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
KEYS(LoaderTraits, framework, container, is_hand_written, most_workers, may_repeat, has_generator,
     follows_epochs, has_masks, has_boxes, turns_upright, needed_side, chunk, thread_pool,
     serial_maps, prefetches, may_speed_up, stacks_plainly);
KEYS(SpeedupCosts, jpeg_ms, pillow_ms, blur_ms, to_tensor_ms);
KEYS(FunctionShare, name, share);
KEYS(OutsideLoop, from_stacks, waiting_share, workers, resting_share, working_share, functions);
KEYS(Training, loader, dataset, line, versions, batch, workers, prefetch, persistent_workers,
     samples, images_per_s, waiting_share, step_ms, batches, seconds, startup_seconds, epoch_starts,
     epoch_start_share, timeline, ranks, slowest_rank, steps, ms_per_image, cpu_ms_per_image,
     worker_cpu_ms_per_image, loop_cpu_ms_per_image, worker_cpus, worker_threads, memory_bytes,
     worker_growth_bytes, batch_bytes, shm_bytes, uses_gpu, traits, rate_error,
     handover_ms_per_image, speedup_costs);
KEYS(Gpu, name, utilization, used, is_shared);
void fields(Watched& value, auto& visit) {
  VISIT_ALL(seconds, samples, processes, cpus_busy, usable_cpus, run_queue_wait, throttled_share,
            waiting_for_io, waiting_in_metadata, busy_threads, read_bytes_per_s,
            storage_bytes_per_s, mounts, exit_status, training, validation, gpus, reads_are_visible,
            idle_seconds, other_cpus, outside_loop, exit_signal, was_stopped);
  visit("own_cpu_share", value.watcher_cpu_share);
}
KEYS(Result, version, command, machine, mounts, settings, data, probes, conversions, live, watched,
     problems, notes, verdict, advice, trials, cameras, workload, checkpoints);

#undef KEYS
#undef VISIT_ALL
#undef VISIT

template <template <class...> class Kind, class Value>
constexpr bool kIs = false;
template <template <class...> class Kind, class... Parts>
constexpr bool kIs<Kind, Kind<Parts...>> = true;

// Sparse: bucket, count, bucket, count...
inline Json write(const Histogram& histogram) {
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

inline void read(const Json& json, Histogram& histogram) {
  json.at("total_ns").get_to(histogram.total_ns);
  const Json& buckets = json.at("buckets");
  for (std::size_t i = 0; i + 1 < buckets.size(); i += 2) {
    const auto bucket = std::min<std::size_t>(buckets.at(i).get<std::size_t>(), 2047);
    histogram.buckets.resize(std::max(histogram.buckets.size(), bucket + 1));
    histogram.count += buckets.at(i + 1).get_to(histogram.buckets[bucket]);
  }
}

inline void read(const Json& json, Figure& figure) {
  if (json.is_boolean()) figure = json.get<bool>();
  if (json.is_number()) figure = json.get<double>();
  if (json.is_string()) figure = json.get<std::string>();
}

// A key that is absent or null keeps its default, and an unknown one is passed over.
template <class Value>
void read(const Json& json, Value& value) {
  if constexpr (std::is_integral_v<Value> && !std::is_same_v<Value, bool>) {
    const auto number = json.get<double>();
    if (number < static_cast<double>(std::numeric_limits<Value>::min()) ||
        number > static_cast<double>(std::numeric_limits<Value>::max()) ||
        (json.is_number_float() && (number != std::floor(number) || number >= 0x1p63)))
      throw WrongValue(json.dump() + " is not a whole number in its range");
    json.get_to(value);
  } else if constexpr (std::is_arithmetic_v<Value> || std::is_same_v<Value, std::string>) {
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
      const auto found = object.find(key);
      if (found == object.end() || found->second.is_null()) return;
      try {
        read(found->second, field);
      } catch (const Json::exception& error) {
        throw WrongValue(fmt::format("{}: {}", key, reason_of(error)));
      } catch (const WrongValue& error) {
        throw WrongValue(fmt::format("{}: {}", key, error.what()));
      }
    };
    fields(value, visit);
  }
}

}  // namespace feedbench::json

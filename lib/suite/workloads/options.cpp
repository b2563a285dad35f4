#include <algorithm>

#include "feedbench/suite/workloads.h"
#include "suite/workloads/twin.h"

namespace feedbench {
namespace {

// Calls `pair(setting, option)` for each setting that is an option as it is.
template <class Settings, class Options, class Pair>
void each_plain_setting(Settings& settings, Options& options, const Pair& pair) {
  auto& loader = options.loader;
  pair(settings.decoder, loader.decoder);
  pair(settings.engine, loader.engine);
  pair(settings.threads, loader.threads);
  pair(settings.depth, loader.depth);
  pair(settings.shuffle_buffer, loader.shuffle_buffer);
  pair(settings.width, loader.transform.width);
  pair(settings.height, loader.transform.height);
  pair(settings.crop_share, loader.transform.crop_share);
  pair(settings.upright, loader.transform.upright);
  pair(settings.bits, loader.transform.bits);
  pair(settings.step_ms, options.accelerator.step_ms);
  pair(settings.step_images_per_s, options.accelerator.images_per_s);
  pair(settings.accelerators, options.accelerator.count);
  pair(settings.accelerator, options.accelerator.key);
  pair(settings.streams, options.streams);
  pair(settings.fps, options.fps);
  pair(settings.stream_seconds, options.stream_seconds);
  pair(settings.checkpoint_bytes, options.checkpoint_bytes);
  pair(settings.checkpoint_every_seconds, options.checkpoint_every_seconds);
  pair(settings.samples_per_pass, options.samples);
  pair(settings.repetitions, options.repetitions);
  pair(settings.seconds, options.seconds);
  pair(settings.seed, options.seed);
  pair(settings.probe, options.probe);
  pair(settings.sustain_seconds, options.sustain_seconds);
}

void take_transform(const WorkloadSettings& settings, Transform& transform) {
  transform.fit = parse_named<Fit>("fit", settings.fit);
  transform.type = parse_named<DataType>("dtype", settings.dtype);
  transform.layout = parse_named<Layout>("layout", settings.layout);
  if (!settings.augment.empty())
    transform.steps = steps_of(parse_named<Augmentation>("augment", settings.augment));
  const auto narrow = [](double value) { return static_cast<float>(value); };
  std::ranges::transform(settings.mean, transform.mean.begin(), narrow);
  std::ranges::transform(settings.deviation, transform.deviation.begin(), narrow);
  transform.validate();
}

}  // namespace

RunOptions options_for(const Workload& workload) {
  check_workload(workload);
  if (!workload.data) throw UsageError("it describes no data");
  const WorkloadData& data = *workload.data;
  const WorkloadSettings& settings = workload.settings;
  if (!data.like.empty()) parse_synthetic_kind(data.like);
  RunOptions options{.workload = workload};
  each_plain_setting(settings, options,
                     [](const auto& setting, auto& option) { option = setting; });
  take_transform(settings, options.loader.transform);
  options.cold = parse_named<CacheState>("cache", settings.cache) == CacheState::cold;
  if (!settings.batches.empty()) options.batches = settings.batches;
  if (!settings.accelerator.empty())
    options.accelerator = accelerator_preset(settings.accelerator, settings.accelerators, workload);

  const DatasetFormat container = container_of_twin(data);
  if (!settings.readers.empty()) options.readers = settings.readers;
  std::ranges::replace(options.readers, data.container, reader_of(container));
  parse_named<EngineKind>("engine", settings.engine);
  const auto decoder = parse_named<DecoderKind>("decoder", settings.decoder);
  if (!data.has_images() && decoder != DecoderKind::none)
    options.loader.decoder = name_of(DecoderKind::none);
  return options;
}

ProbeRunOptions probe_options_for(const Workload& workload) {
  const WorkloadSettings& settings = workload.settings;
  return {.seconds = settings.seconds,
          .sustain_seconds = settings.sustain_seconds,
          .engine = settings.engine,
          .write = settings.write};
}

WorkloadSettings settings_of(const RunOptions& options) {
  WorkloadSettings settings;
  each_plain_setting(settings, options,
                     [](auto& setting, const auto& option) { setting = option; });
  const Transform& transform = options.loader.transform;
  settings.fit = name_of(transform.fit);
  settings.augment = augmentation_with(transform.steps);
  settings.dtype = name_of(transform.type);
  settings.layout = name_of(transform.layout);
  if (transform.mean != Transform().mean)
    settings.mean.assign(transform.mean.begin(), transform.mean.end());
  if (transform.deviation != Transform().deviation)
    settings.deviation.assign(transform.deviation.begin(), transform.deviation.end());
  settings.cache = name_of(options.cold ? CacheState::cold : CacheState::warm);
  settings.batches = options.batches;
  if (options.readers != RunOptions().readers) settings.readers = options.readers;
  settings.cpu_ms_per_image = options.workload.settings.cpu_ms_per_image;
  settings.ranks = options.team->size();
  if (!settings.accelerator.empty()) settings.step_images_per_s = 0;
  // A twin has as many samples as fit, and the decoders and engines that are ours.
  if (options.samples == kUnlimited) settings.samples_per_pass = 0;
  if (!find_named<DecoderKind>(settings.decoder)) settings.decoder = WorkloadSettings().decoder;
  if (find_named<EngineKind>(settings.engine).value_or(EngineKind::curl) == EngineKind::curl)
    settings.engine = WorkloadSettings().engine;
  return settings;
}

WorkloadSettings settings_of(const ProbeRunOptions& options) {
  return {.engine = options.engine,
          .seconds = options.seconds,
          .only_probe = true,
          .write = options.write,
          .sustain_seconds = options.sustain_seconds,
          .ranks = options.team->size()};
}

}  // namespace feedbench

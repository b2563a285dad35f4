#include "feedbench/result/workload.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "feedbench/core/text.h"
#include "feedbench/decode/transform.h"
#include "feedbench/result/result.h"

namespace feedbench {
namespace {

// Each kind is encoded for a twin, so there are fewer of large images.
constexpr double kPixelsOfAllKinds = 200e6;
constexpr double kFewestKinds = 6;
constexpr double kMostKinds = 32;
// Images of one kind differ by up to this many octaves in bytes and in pixels, or more if need be.
constexpr double kFinestOctaves = 0.5;
constexpr double kCoarsestOctaves = 64;

double three_digits(double value) {
  return parse_number<double>(fmt::format("{:.3g}", value)).value_or(0);
}

// With their mean bytes and pixels, in the shape of the middle one.
SampleKind mean_kind(std::vector<SampleKind> alike, std::size_t of_samples) {
  double bytes = 0;
  double pixels = 0;
  for (const SampleKind& one : alike) bytes += one.bytes, pixels += one.pixels();
  std::ranges::sort(alike, {}, [](const SampleKind& one) { return ratio(one.width, one.height); });
  SampleKind kind = alike[alike.size() / 2];
  const double scale = std::sqrt(ratio(ratio(pixels, alike.size()), kind.pixels()));
  for (int* side : {&kind.width, &kind.height})
    *side = static_cast<int>(std::lround(*side * scale));
  kind.bytes = std::max(std::round(ratio(bytes, alike.size())), 1.0);
  kind.share = three_digits(ratio(alike.size(), of_samples));
  return kind;
}

void require_within(const std::string& key, double value, double lowest, double highest) {
  if (!(value >= lowest && value <= highest))
    throw UsageError(fmt::format("{} is {:.16g}, and must be from {:.16g} to {:.16g}", key, value,
                                 lowest, highest));
}

void check_kind(const SampleKind& kind) {
  constexpr double kLargestBytes = 1e9;
  require_within("data.sizes.share", kind.share, 1e-9, 1e12);
  require_within("data.sizes.bytes", kind.bytes, 1, kLargestBytes);
  require_within("data.sizes.deviation_bytes", kind.deviation_bytes, 0,
                 kind.is_opaque() ? kind.bytes : 0);
  if (kind.is_opaque()) return;
  const std::vector<std::string> codecs = {
      SampleKind::kOpaque, "jpeg", "png", "webp", "bmp", "tiff", "pnm", "pixels", "video", "avif"};
  if (std::ranges::count(codecs, kind.codec) == 0) throw_unknown_name("codec", kind.codec, codecs);
  const double longest = kind.codec == "webp" ? 16383 : kind.codec == "jpeg" ? 65500 : 1 << 20;
  require_within("data.sizes.width", kind.width, 1, longest);
  require_within("data.sizes.height", kind.height, 1, longest);
  require_within("data.sizes.width times height", kind.pixels(), 1,
                 static_cast<double>(Limits().max_pixels));
  require_within("data.sizes.channels", kind.channels, 1, 4);
  require_within("data.sizes.chroma_step_x", kind.chroma_step_x, 1, 4);
  require_within("data.sizes.chroma_step_y", kind.chroma_step_y, 1, 2);
}

void check_data(const WorkloadData& data) {
  require_within("the number of data.sizes", static_cast<double>(data.sizes.size()),
                 data.like.empty() ? 1 : 0, 256);
  for (const SampleKind& kind : data.sizes) {
    check_kind(kind);
    if (kind.is_opaque() != data.sizes[0].is_opaque())
      throw UsageError("data.sizes mixes images with samples whose codec is none");
  }
  require_within("data.samples_per_file", data.samples_per_file, 1, 1e12);
  require_within("data.keyframe_interval", data.keyframe_interval, 0, 1e9);
  if (data.keyframe_interval > 0 && (data.sizes.empty() || data.sizes[0].is_opaque()))
    throw UsageError("data.keyframe_interval needs the size of a frame in data.sizes");
  require_within("data.frame_step", data.frame_step, 1, 65536);
  require_within("data.mask_bytes", data.mask_bytes, 0, 1e8);
  require_within("data.clip", data.clip, 1, 65536);
}

// The same bounds as the flags have.
void check_settings(const WorkloadSettings& settings) {
  const auto within = [](const char* key, auto value, double lowest, double highest) {
    require_within(std::string("settings.") + key, static_cast<double>(value), lowest, highest);
  };
  for (const int batch : settings.batches) within("batches", batch, 1, 1 << 20);
  within("threads", settings.threads, 0, 4096);
  within("depth", settings.depth, 0, 4096);
  within("shuffle_buffer", settings.shuffle_buffer, 0, 1e8);
  within("cpu_ms_per_image", settings.cpu_ms_per_image, 0, 1e4);
  within("width", settings.width, 1, Transform::kLargestSide);
  within("height", settings.height, 1, Transform::kLargestSide);
  within("step_ms", settings.step_ms, 0, 1e6);
  within("step_images_per_s", settings.step_images_per_s, 0, 1e12);
  within("accelerators", settings.accelerators, 1, 1e5);
  within("streams", settings.streams, 0, 1e5);
  within("fps", settings.fps, 0.1, 1e4);
  within("stream_seconds", settings.stream_seconds, 0.1, 1e5);
  within("checkpoint_bytes", settings.checkpoint_bytes, 0, 1e15);
  within("checkpoint_every_seconds", settings.checkpoint_every_seconds, 0, 1e6);
  within("samples_per_pass", settings.samples_per_pass, 0, 1e12);
  within("repetitions", settings.repetitions, 1, 10000);
  within("seconds", settings.seconds, 0, 1e6);
  within("sustain_seconds", settings.sustain_seconds, 0, 1e6);
  for (const auto* channels : {&settings.mean, &settings.deviation}) {
    if (!channels->empty() && channels->size() != 3)
      throw UsageError("settings.mean and settings.deviation take three numbers each");
    for (const double value : *channels) within("mean or deviation", value, -1e6, 1e6);
  }
}

SampleKind photo_of(double bytes, double pixels, double shorter_side = 0) {
  if (pixels <= 0) return {.bytes = std::max(std::round(bytes), 1.0)};
  const double height = shorter_side > 0 ? shorter_side : std::sqrt(pixels * 3 / 4);
  return {.bytes = std::max(std::round(bytes), 1.0),
          .codec = "jpeg",
          .width = static_cast<int>(std::clamp(std::round(pixels / height), 1.0, 65500.0)),
          .height = static_cast<int>(std::clamp(std::round(height), 1.0, 65500.0))};
}

// Another loader's workers wait for one read each, and spend more CPU time than ours.
void imitate_workers(WorkloadSettings& settings, int workers, double cpu_ms_per_image) {
  settings.engine = "sync";
  settings.threads = std::max(workers, 1);
  settings.cpu_ms_per_image = three_digits(cpu_ms_per_image);
}

void imply_from_passes(const Result& result, const std::vector<Case>& cases,
                       WorkloadSettings& settings) {
  const Pass& first = cases[0].typical();
  const int ranks = std::max(static_cast<int>(first.ranks.size()), 1);
  settings.batches = {std::max(first.batch, 1)};
  settings.threads = first.threads_used / ranks;
  settings.step_ms = first.step_ms.value_or(0);
  settings.shuffle_buffer = result.settings.shuffle_buffer;
  if (!result.settings.cache.empty()) settings.cache = result.settings.cache;
  if (first.is_users_loader())
    return imitate_workers(settings, first.threads_used, first.cpu_ms_per_image());
  settings.decoder = first.decoder;
  if (first.engine == "sync") settings.engine = first.engine;
  if (const auto sides = split(result.settings.size, "x"); sides.size() == 2) {
    settings.width = parse_number<int>(sides[0]).value_or(0);
    settings.height = parse_number<int>(sides[1]).value_or(0);
    settings.fit = result.settings.fit;
    settings.dtype = result.settings.dtype;
    settings.layout = result.settings.layout;
    settings.crop_share = result.settings.crop_share;
  }
}

void imply_from_watching(const Watched& watched, Workload& workload) {
  WorkloadSettings& settings = workload.settings;
  const double read = watched.read_bytes_per_s.value_or(0);
  const double fetched = watched.storage_bytes_per_s.value_or(0);
  if (read > 0 && fetched < read / 2) settings.cache = name_of(CacheState::warm);
  if (!watched.training) return imitate_workers(settings, watched.processes - 1, 0);

  const Training& training = *watched.training;
  settings.batches = {std::max(training.batch, 1)};
  settings.step_ms = three_digits(training.step_ms);
  settings.threads = training.workers;
  settings.ranks = training.rank_count();
  if (find_named<LoaderKind>(training.loader) != LoaderKind::feedbench)
    imitate_workers(
        settings, training.workers,
        training.worker_cpu_ms_per_image.value_or(training.cpu_ms_per_image.value_or(0)));
  MeanSize largest;
  for (const SampleStep& step : training.steps) {
    if (step.input && step.input->pixels > largest.pixels) largest = *step.input;
  }
  if (const double bytes = ratio(std::max(read, fetched), training.images_per_s); bytes >= 1)
    workload.data = {.sizes = {photo_of(bytes, largest.pixels, largest.shorter_side)},
                     .samples = training.samples.value_or(0)};
}

}  // namespace

double WorkloadData::mean_bytes() const {
  double bytes = 0;
  double shares = 0;
  for (const SampleKind& kind : sizes) bytes += kind.share * kind.bytes, shares += kind.share;
  return ratio(bytes, shares);
}

std::vector<SampleKind> summarise_samples(const std::vector<SampleKind>& samples) {
  double pixels = 0;
  for (const SampleKind& one : samples) pixels += one.pixels();
  const double most = std::clamp(kPixelsOfAllKinds / std::max(ratio(pixels, samples.size()), 1.0),
                                 kFewestKinds, kMostKinds);
  using Key = std::tuple<double, double, std::string, bool, bool, bool, int>;
  for (double octaves = kFinestOctaves;; octaves *= 1.5) {
    const auto bin = [&](double value) { return std::floor(std::log2(value + 1) / octaves); };
    std::map<Key, std::vector<SampleKind>> groups;
    for (const SampleKind& one : samples)
      groups[{bin(one.bytes), bin(one.pixels()), one.codec, one.progressive, one.lossless,
              one.channels < 3, one.chroma_step_x * one.chroma_step_y}]
          .push_back(one);
    if (static_cast<double>(groups.size()) > most && octaves < kCoarsestOctaves) continue;
    std::vector<SampleKind> kinds;
    kinds.reserve(groups.size());
    for (const auto& [key, alike] : groups) kinds.push_back(mean_kind(alike, samples.size()));
    return kinds;
  }
}

void check_workload(const Workload& workload) {
  if (workload.data) check_data(*workload.data);
  check_settings(workload.settings);
  for (const auto& [key, step] : workload.accelerators) {
    if (key.empty() || key.size() > 16 ||
        key.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-") != std::string::npos)
      throw UsageError("a key of accelerators has up to 16 small letters, digits and hyphens");
    require_within("accelerators." + key + ".batch", step.batch, 1, 1 << 20);
    require_within("accelerators." + key + ".step_ms", step.step_ms, 0.001, 1e6);
  }
}

Workload implied_workload(const Result& result) {
  Workload workload;
  workload.settings.ranks = result.settings.ranks;
  if (const auto& data = result.data) {
    workload.data = {
        .sizes = {photo_of(data->mean_bytes, 1e6 * data->mean_megapixels.value_or(0))},
        .samples = data->samples,
        .container = data->format,
        .samples_per_file = std::max(std::round(ratio(data->samples, data->files)), 1.0),
        .indexed = !data->samples_estimated,
        .keyframe_interval = data->keyframe_interval.value_or(0),
        .frame_step = static_cast<int>(data->frame_step),
        .clip = static_cast<int>(data->clip)};
  }
  if (const std::vector<Case> cases = cases_of(result); !cases.empty()) {
    imply_from_passes(result, cases, workload.settings);
  } else if (result.watched) {
    imply_from_watching(*result.watched, workload);
  } else {
    workload.settings.only_probe = true;
  }
  if (workload.data) workload.settings.readers = {workload.data->container};
  return workload;
}

}  // namespace feedbench

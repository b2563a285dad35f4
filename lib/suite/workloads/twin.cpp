#include "suite/workloads/twin.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include <map>
#include "feedbench/core/parallel.h"
#include "feedbench/core/random.h"
#include "feedbench/core/text.h"
#include "feedbench/decode/image_header.h"
#include "feedbench/decode/raster_encoder.h"

namespace feedbench {
namespace {

// As many as a survey looks at, so that each kind gets its share.
constexpr double kMostSlots = 256;
// No sample is further from the mean of its kind than this share of it.
constexpr double kWidestDeviation = 0.75;
// Every kind gets an image of its own, unless that takes this many times the time for all.
constexpr double kOvertime = 3;
constexpr double kSizesAgree = 0.05;

struct Slot {
  std::size_t kind;
  double bytes;
};

// Evenly spaced quantiles, in strides near the golden section.
std::vector<Slot> slots_of(const std::vector<SampleKind>& kinds, double mean_bytes,
                           std::size_t count) {
  double shares = 0;
  for (const SampleKind& kind : kinds) shares += kind.share;
  auto stride = static_cast<std::size_t>(static_cast<double>(count) * 0.618) | 1;
  while (std::gcd(stride, count) != 1) ++stride;
  std::vector<Slot> slots;
  double bytes = 0;
  for (std::size_t i = 0; i < count; ++i) {
    double at = shares * ratio(2 * (i * stride % count) + 1, 2 * count);
    std::size_t number = 0;
    for (; number + 1 < kinds.size() && at >= kinds[number].share; ++number)
      at -= kinds[number].share;
    const SampleKind& kind = kinds[number];
    // The logistic curve, scaled to a deviation of 1, is close to the normal one.
    const double within = std::clamp(at / kind.share, 1e-6, 1 - 1e-6);
    const double off = kind.deviation_bytes * std::log(within / (1 - within)) / 1.814;
    slots.push_back({number, kind.bytes + std::clamp(off, -kWidestDeviation * kind.bytes,
                                                     kWidestDeviation * kind.bytes)});
    bytes += slots.back().bytes;
  }
  for (Slot& slot : slots) slot.bytes *= mean_bytes / ratio(bytes, count);
  return slots;
}

// Some of the slots' images: the first of each kind, and then as many as there is time for.
std::vector<std::string> make_images(const std::vector<SampleKind>& kinds,
                                     const std::vector<Slot>& slots, std::uint64_t seed,
                                     int threads, double seconds) {
  std::vector<std::size_t> turns(slots.size());  // Among those of its kind.
  std::vector<std::size_t> seen(kinds.size());
  for (std::size_t i = 0; i < slots.size(); ++i) turns[i] = seen[slots[i].kind]++;
  std::vector<std::size_t> order(slots.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](std::size_t i) { return turns[i] > 0; });
  std::vector<std::string> images(slots.size());
  const Instant start = Clock::now();
  parallel_for(order.size(), threads, [&](std::size_t place) {
    const std::size_t i = order[place];
    if (place > 0 && seconds_since(start) > seconds * (turns[i] == 0 ? kOvertime : 1)) return;
    SampleKind kind = kinds[slots[i].kind];
    kind.bytes = slots[i].bytes;
    images[i] = make_image_like(kind, mix_seed(seed, i));
  });
  return images;
}

// Of its own kind if there is one, and else the nearest in size.
const std::string& image_for(std::size_t slot, const std::vector<Slot>& slots,
                             const std::vector<std::string>& images) {
  const auto distance = [&](std::size_t other) {
    return std::tuple(images[other].empty(), slots[other].kind != slots[slot].kind,
                      std::abs(std::log(slots[other].bytes / slots[slot].bytes)));
  };
  std::size_t best = slot;
  for (std::size_t step = 1; step < slots.size(); ++step) {
    if (const std::size_t other = (slot + step) % slots.size(); distance(other) < distance(best))
      best = other;
  }
  return images[best];
}

// Flat areas of a few classes, and padding up to `bytes`.
std::string make_mask(int width, int height, double bytes, Random& random) {
  constexpr int kAreasAcross = 6;
  constexpr std::uint64_t kClasses = 21;
  const std::uint64_t seed = random.next();
  std::vector<std::uint8_t> ids;
  for (int y = 0; y < height; ++y) {
    for (int area = 0; area < kAreasAcross; ++area)
      ids.resize(std::size_t{1} * y * width + std::size_t{1} * width * (area + 1) / kAreasAcross,
                 static_cast<std::uint8_t>(
                     mix_seed(seed, area + kAreasAcross * (y * kAreasAcross / height)) % kClasses));
  }
  std::string mask = encode_png(ids, width, height, 1);
  mask.resize(std::max(mask.size(), static_cast<std::size_t>(bytes)));
  return mask;
}

class DrawnOutDecoder final : public Decoder {
 public:
  DrawnOutDecoder(std::unique_ptr<Decoder> decoder, double cpu_seconds)
      : decoder_(std::move(decoder)), cpu_seconds_(cpu_seconds) {}

  Decoded decode(const Record& record, std::uint64_t seed, std::span<std::uint8_t> slot) override {
    const double end = cpu_seconds_used() + cpu_seconds_;
    Decoded decoded = decoder_->decode(record, seed, slot);
    while (cpu_seconds_used() < end) {
    }
    return decoded;
  }
  bool writes_pixels() const override { return decoder_->writes_pixels(); }
  bool needs_pictures() const override { return decoder_->needs_pictures(); }

 private:
  std::unique_ptr<Decoder> decoder_;
  double cpu_seconds_;
};

}  // namespace

std::string reader_of(DatasetFormat format) {
  return format == DatasetFormat::files ? name_of(BuiltInReader::raw)
                                        : std::string(name_of(format));
}

DatasetFormat container_of_twin(const WorkloadData& data) {
  std::vector<std::string> names = {std::string(name_of(DatasetFormat::files))};
  if (data.container == names[0] && data.keyframe_interval == 0) return DatasetFormat::files;
  for (const DatasetFormat format : shard_formats()) {
    if (name_of(format) == data.container)
      return format_of(format).make_writer || data.keyframe_interval > 0 ? format
                                                                         : DatasetFormat::tfrecord;
    names.emplace_back(name_of(format));
  }
  throw_unknown_name("container", data.container, names);
}

SampleSet make_twin_samples(const WorkloadData& data, std::uint64_t seed, int threads,
                            const WorkLimit& limit) {
  std::vector<SampleKind> kinds = data.sizes;
  std::ranges::stable_sort(kinds, {}, &SampleKind::bytes);
  const double count = std::clamp(ratio(limit.bytes, data.mean_bytes()), 2.0, kMostSlots);
  const std::vector<Slot> slots =
      slots_of(kinds, data.mean_bytes(), static_cast<std::size_t>(count));
  const std::vector<std::string> images =
      data.has_images() ? make_images(kinds, slots, seed, threads, limit.seconds)
                        : std::vector<std::string>(slots.size());
  SampleSet set{.is_evenly_mixed = true};
  Random random(seed);
  if (!data.has_images()) set.noise_seed = random.next();
  set.repeats = data.has_images() ? static_cast<std::size_t>(std::ranges::count(images, "")) : 0;
  // Padding after an image's end gives it its size, less what earlier ones were too large by.
  double owed = 0;
  std::map<std::pair<int, int>, std::string> masks;
  for (std::size_t i = 0; i < slots.size(); ++i) {
    std::string sample = image_for(i, slots, images);
    const std::size_t image_bytes = sample.size();
    owed += slots[i].bytes;
    sample.resize(std::max(image_bytes, static_cast<std::size_t>(std::max(std::round(owed), 1.0))));
    random.fill(std::span(reinterpret_cast<std::uint8_t*>(sample.data()), sample.size())
                    .subspan(image_bytes));
    owed -= static_cast<double>(sample.size());
    if (data.mask_bytes > 0 && data.has_images()) {
      const ImageHeader header = inspect_image(as_bytes(sample), {});
      std::string& mask = masks[{header.width, header.height}];
      if (mask.empty()) mask = make_mask(header.width, header.height, data.mask_bytes, random);
      set.add_with_mask("synthetic", {.image = as_bytes(sample)}, mask);
    } else {
      set.samples->add("synthetic", {.image = as_bytes(sample)});
    }
  }
  return set;
}

std::vector<std::string> notes_on_twin(const WorkloadData& data, double mean_bytes) {
  std::vector<std::string> notes;
  if (const std::string_view made = name_of(container_of_twin(data)); made != data.container)
    notes.push_back(fmt::format("{} shards stand in for {}, which feedbench does not write.", made,
                                data.container));
  if (data.sizes.empty()) return notes;
  for (const SampleKind& kind : data.sizes) {
    if (data.keyframe_interval == 0 && !kind.is_opaque() && codec_like(kind) != kind.codec)
      notes.push_back(fmt::format("{} images stand in for {}, which feedbench does not write.",
                                  codec_like(kind), kind.codec));
  }
  if (data.like.empty() &&
      std::abs(ratio(mean_bytes, data.mean_bytes() + data.mask_bytes) - 1) > kSizesAgree)
    notes.push_back(
        fmt::format("The synthetic samples have {} on average, where the workload has {}.",
                    format_bytes(mean_bytes), format_bytes(data.mean_bytes() + data.mask_bytes)));
  return notes;
}

DecoderFactory drawn_out(DecoderFactory make_decoder, double cpu_ms_per_image) {
  return [make = std::move(make_decoder), cpu_ms_per_image](const Transform& transform,
                                                            const Limits& limits) {
    return std::make_unique<DrawnOutDecoder>(make(transform, limits), cpu_ms_per_image / 1e3);
  };
}

}  // namespace feedbench

#include "suite/workloads/twin.h"

#include <fmt/format.h>

#include <filesystem>

#include "feedbench/core/arithmetic.h"
#include "feedbench/host/page_cache.h"
#include "feedbench/prepare/painter.h"
#include "feedbench/readers/video.h"

namespace feedbench {
namespace {

// The grain is found on small frames.
constexpr int kTrialWidth = 256;
constexpr int kTrialHeight = 144;
constexpr int kTrialHalvings = 7;
constexpr int kLongestGroup = 250;
constexpr int kFewestFrames = 60;
// Enough for passes of a few seconds. A smaller set keeps its size, since few groups leave threads
// idle.
constexpr double kPixelsOfAllCopies = 1e10;
constexpr double kMostFiles = 200;

// A slow pan over a photo. From a `busyness` of 1 on, each frame has grain of its own too. Returns
// the bytes of a frame.
double write_pan(const std::string& path, const VideoEncoding& encoding, int frames,
                 float busyness) {
  const int width = encoding.width;
  const int height = encoding.height;
  Random random(0);
  const std::vector<std::uint8_t> photo = paint_photo(
      width + frames, height,
      {.detail = std::min(busyness, 1.0F), .contrast = std::min(10 * busyness, 1.0F)}, random);
  const std::size_t area = static_cast<std::size_t>(width) * height;
  std::vector<std::uint8_t> planes(area * 3 / 2, 128);
  const float grain = std::max(busyness - 1, 0.0F) / 8;
  const auto writer = make_video_writer(path, encoding);
  for (int frame = 0; frame < frames; ++frame) {
    random.fill(std::span(planes).first(area));
    for (std::size_t at = 0; at < area; ++at) {
      const float level = photo[3 * (at / width * (width + frames) + at % width + frame) + 1];
      planes[at] = static_cast<std::uint8_t>(
          std::clamp(level + grain * static_cast<float>(planes[at] - 128), 0.0F, 255.0F));
    }
    writer->add(planes);
  }
  return ratio(writer->finish(false), frames);
}

}  // namespace

void write_grouped_twin(const WorkloadData& data, const std::string& folder,
                        std::uint64_t most_bytes) {
  if (const std::string why = why_no_video_writer(); !why.empty())
    throw UsageError("the workload is of videos, and " + why);
  std::filesystem::create_directory(folder);
  const SampleKind& frame = data.sizes.at(0);
  const int group =
      static_cast<int>(std::clamp<double>(std::round(data.keyframe_interval), 1, kLongestGroup));
  const auto frames = static_cast<int>(
      divide_up(std::clamp<std::uint64_t>(std::uint64_t{1} * data.clip * data.frame_step,
                                          kFewestFrames, 16 * kLongestGroup),
                group) *
      group);
  const std::string first = folder + "/0.mp4";

  const double trial_bytes = frame.bytes * kTrialWidth * kTrialHeight / frame.pixels();
  float low = 0.01F;
  float high = 8;
  for (int i = 0; i < kTrialHalvings; ++i) {
    const float middle = std::sqrt(low * high);
    (write_pan(first, {kTrialWidth, kTrialHeight, 30, group}, frames, middle) > trial_bytes ? high
                                                                                            : low) =
        middle;
  }
  const VideoEncoding encoding{frame.width + frame.width % 2, frame.height + frame.height % 2, 30,
                               group};
  const double file_bytes = frames * write_pan(first, encoding, frames, std::sqrt(low * high));
  const double copies = std::min(
      {kPixelsOfAllCopies / frame.pixels() / frames, ratio(most_bytes, file_bytes),
       data.samples > 0 ? ratio(data.samples, frames) * data.frame_step : kMostFiles, kMostFiles});
  for (int i = 1; i < copies; ++i)
    std::filesystem::copy_file(first, fmt::format("{}/{}.mp4", folder, i));
  flush_file_system(folder);
}

}  // namespace feedbench

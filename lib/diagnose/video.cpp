#include "diagnose/video.h"

#include <fmt/format.h>

#include "feedbench/core/text.h"

namespace feedbench {
namespace {

std::string time_sentence(const FrameTimes& times) {
  std::vector<std::string> parts = {
      fmt::format("{:.1f} ms waiting for a thread", times.thread_wait_ms),
      fmt::format("{:.1f} decoding", times.decode_ms),
      fmt::format("{:.1f} resizing", times.resize_ms)};
  if (times.step_ms > 0) {
    parts.push_back(fmt::format("{:.1f} waiting for the detector", times.detector_wait_ms));
    parts.push_back(fmt::format("{:.1f} in its step", times.step_ms));
  }
  return fmt::format("On average a frame spends {}.", join_words(parts, "and"));
}

}  // namespace

std::string keyframe_sentence(const DataShape& data, const Pass& pass) {
  return fmt::format(
      "Keyframes are {} frames apart, and {:.1f} frames were decoded for each one delivered.",
      format_count(std::round(data.keyframe_interval.value_or(0))),
      pass.frames_decoded_per_image());
}

std::vector<std::string> camera_sentences(const Result& result, const LiveStreams& live) {
  const FrameTimes times = live.times.value_or(FrameTimes());
  const auto at_batch = [&](const LiveStreams& one) {
    return times.step_ms > 0 ? fmt::format(" at batch {}", one.batch) : "";
  };
  std::vector<std::string> held;
  for (const LiveStreams& one : result.cameras) {
    const bool is_detector = find_named<Bottleneck>(one.limit) == Bottleneck::accelerator;
    held.push_back(fmt::format("{}{} (limited by {})", one.streams_held, at_batch(one),
                               is_detector ? "the detector" : "decoding"));
  }
  return {fmt::format(
              "With feedbench's decoding, this machine {} with {} camera{} at {} fps{}: {} of {} "
              "frames were late, and latency was {} ms (p99 {} ms).",
              live.keeps_up() ? "keeps up" : "does not keep up", live.streams,
              live.streams == 1 ? "" : "s", live.fps, at_batch(live),
              format_count(static_cast<double>(live.late_frames)),
              format_count(static_cast<double>(live.frames)), format_count(live.latency_ms_p50),
              format_count(live.latency_ms_p99)),
          time_sentence(times),
          fmt::format("The number of such cameras that it holds is {}.", join_words(held, "and"))};
}

}  // namespace feedbench

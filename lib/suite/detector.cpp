#include "suite/detector.h"

#include <algorithm>

namespace feedbench {

LiveStreams detect(std::vector<PlayedFrame> frames, const Accelerator& detector, int batch,
                   double period) {
  std::sort(frames.begin(), frames.end(),
            [](const PlayedFrame& a, const PlayedFrame& b) { return a.ready < b.ready; });
  LiveStreams live{.frames = frames.size(), .batch = batch};
  FrameTimes& times = live.times.emplace();
  const double weight = ratio(1e3, frames.size());
  Histogram latency;
  double free_at = 0;
  for (auto first = frames.begin(), end = first; first != frames.end(); first = end) {
    const double start = std::max(free_at, first->ready);
    while (end != frames.end() && end - first < batch && end->ready <= start) ++end;
    free_at = start + detector.step_seconds(static_cast<int>(end - first));
    for (const PlayedFrame& frame : std::span(first, end)) {
      latency.add(from_seconds(free_at - frame.due));
      live.late_frames += free_at - frame.due > period ? 1 : 0;
      times.thread_wait_ms += weight * (frame.begun - frame.due);
      times.decode_ms += weight * (frame.ready - frame.begun - frame.resizing);
      times.resize_ms += weight * frame.resizing;
      times.detector_wait_ms += weight * (start - frame.ready);
      times.step_ms += weight * (free_at - start);
    }
  }
  live.latency_ms_p50 = latency.percentile_ms(0.5);
  live.latency_ms_p99 = latency.percentile_ms(0.99);
  return live;
}

}  // namespace feedbench

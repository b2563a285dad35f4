#include <fmt/format.h>

#include "feedbench/core/text.h"
#include "report/content.h"

namespace feedbench {

Section cameras_section(const std::vector<LiveStreams>& cameras) {
  const LiveStreams& first = cameras[0];
  Section section{fmt::format("Cameras: {} at {} fps, for {}", first.streams, first.fps,
                              format_seconds(first.seconds))};
  section.table.columns = {{"batch", true},  {"late", true},   {"p50 ms", true}, {"p99 ms", true},
                           {"thread", true}, {"decode", true}, {"resize", true}, {"queue", true},
                           {"step", true},   {"holds", true}};
  for (const LiveStreams& one : cameras) {
    const FrameTimes times = one.times.value_or(FrameTimes());
    std::vector<std::string>& row = section.table.rows.emplace_back(
        std::vector<std::string>{times.step_ms > 0 ? std::to_string(one.batch) : "-",
                                 format_percent(ratio(one.late_frames, one.frames))});
    for (const double ms :
         {one.latency_ms_p50, one.latency_ms_p99, times.thread_wait_ms, times.decode_ms,
          times.resize_ms, times.detector_wait_ms, times.step_ms})
      row.push_back(fmt::format("{:.1f}", ms));
    row.push_back(std::to_string(one.streams_held));
  }
  section.items = {
      "A frame is late if it is not done when its camera's next one is due. Its mean time, in ms, "
      "goes to waiting for a thread, decoding, resizing, the detector's queue and its step.",
      "holds: the cameras with which at most 1% are late, less a fifth to spare."};
  return section;
}

}  // namespace feedbench

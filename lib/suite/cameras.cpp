#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "feedbench/core/parallel.h"
#include "feedbench/host/machine.h"
#include "suite/camera_bank.h"
#include "suite/phases.h"

namespace feedbench {
namespace {

// For each other number of cameras than was asked for.
constexpr double kCameraTrialSeconds = 2;
constexpr double kFewestPeriods = 8;
// A trial ends when frames wait this many periods for a thread.
constexpr double kHopelessPeriods = 4;
// One pause of the machine spoils a short trial, so one with no more late frames than this is
// played again.
constexpr double kLateByChance = 0.2;
// Trials are short and see little of the videos, so one camera in this many is given up.
constexpr int kCamerasPerSpare = 5;
// The search ends within one camera in this many.
constexpr int kCamerasPerStep = 16;
constexpr double kMostCameras = 4096;

class CameraSearch {
 public:
  explicit CameraSearch(RunContext& run)
      : run_(run),
        options_(run.options),
        bank_(*run.input.source().reader, options_.loader),
        period_(ratio(run.input.groups()->facts().frame_step, options_.fps)) {
    run.session.progress(fmt::format("playing {} cameras", options_.streams),
                         options_.stream_seconds);
    const double seconds = std::max(options_.stream_seconds, kFewestPeriods * period_);
    plays_[options_.streams] = {bank_.play({options_.streams, period_, seconds, seconds})};
  }

  LiveStreams at(int batch) {
    const std::vector<PlayedFrame>& asked = plays_[options_.streams][0];
    LiveStreams live = detect(asked, options_.accelerator, batch, period_);
    live.reader = run_.input.native_reader();
    live.streams = options_.streams;
    live.fps = options_.fps;
    for (const PlayedFrame& frame : asked) live.seconds = std::max(live.seconds, frame.due);

    const FrameTimes times = live.times.value_or(FrameTimes());
    const double by_cpu =
        ratio(1e3 * period_ * std::min<double>(options_.loader.threads, cpus_for_this_rank()),
              times.decode_ms + times.resize_ms);
    const double step = options_.accelerator.step_seconds(batch);
    const double by_detector = step > 0 ? period_ * batch / step : kMostCameras;
    const double by_memory =
        ratio(available_memory_bytes() / 2, run_.input.groups()->facts().player_bytes());
    // A busy CPU decodes faster than one that sleeps between frames.
    const int most =
        static_cast<int>(std::min({1.5 * by_cpu + 1, by_detector, by_memory, kMostCameras}));
    int held = live.keeps_up() ? options_.streams : 0;
    int too_many =
        live.keeps_up() ? std::max(most, held) + 1 : std::min(most + 1, options_.streams);
    while (too_many - held > 1 + held / kCamerasPerStep) {
      const int tried = (held + too_many) / 2;
      (holds(tried, batch) ? held : too_many) = tried;
    }
    live.streams_held = held - held / kCamerasPerSpare;
    const bool is_detector = step > 0 && (too_many > by_detector || step > period_ ||
                                          (plays_.contains(too_many) && decodes_in_time(too_many)));
    live.limit = name_of(is_detector ? Bottleneck::accelerator : Bottleneck::cpu);
    return live;
  }

 private:
  // The detector takes no CPU, so one play serves every batch size.
  bool holds(int cameras, int batch) {
    std::vector<std::vector<PlayedFrame>>& plays = plays_[cameras];
    for (std::size_t attempt = 0; attempt < 2; ++attempt) {
      if (plays.size() == attempt) {
        run_.session.progress(fmt::format("trying {} cameras", cameras));
        if (options_.listener.on_wait) options_.listener.on_wait();
        const double seconds = std::max(kCameraTrialSeconds, kFewestPeriods * period_);
        plays.push_back(bank_.play({cameras, period_, seconds, kHopelessPeriods * period_}));
      }
      const LiveStreams trial = detect(plays[attempt], options_.accelerator, batch, period_);
      if (trial.keeps_up()) return true;
      if (ratio(trial.late_frames, trial.frames) > kLateByChance) break;
    }
    return false;
  }

  // Whether frames would be in time for a detector that is always free.
  bool decodes_in_time(int cameras) {
    return detect(plays_[cameras].back(), {}, 1, period_ - options_.accelerator.step_seconds(1))
        .keeps_up();
  }

  RunContext& run_;
  const RunOptions& options_;
  CameraBank bank_;
  double period_;
  std::map<int, std::vector<std::vector<PlayedFrame>>> plays_;  // By the number of cameras.
};

}  // namespace

void run_cameras(RunContext& run) {
  Result& result = run.session.result;
  CameraSearch search(run);
  for (const int batch : run.options.batches) {
    // Without a detector there are no batches.
    if (result.cameras.empty() || run.options.accelerator.step_seconds(batch) > 0)
      result.cameras.push_back(search.at(batch));
  }
  const auto first_good = std::find_if(result.cameras.begin(), result.cameras.end(),
                                       [](const LiveStreams& one) { return one.keeps_up(); });
  result.live = first_good != result.cameras.end()
                    ? *first_good
                    : *std::max_element(result.cameras.begin(), result.cameras.end(),
                                        [](const auto& a, const auto& b) {
                                          return a.streams_held < b.streams_held;
                                        });
}

}  // namespace feedbench

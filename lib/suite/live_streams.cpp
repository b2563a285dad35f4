#include "suite/phases.h"

namespace feedbench {
namespace {

// For each other number of streams than was asked for.
constexpr double kTrialSeconds = 1;
constexpr int kMostTrials = 6;
constexpr double kFewestTicks = 8;
// A small data set plays several times, with the cache set anew in between, but no more than this.
constexpr std::size_t kMostReplays = 8;
// Frames that each decode thread may have under way.
constexpr std::size_t kFramesPerThread = 4;

LiveStreams play(RunContext& run, const ReaderSetup& setup, int streams, double seconds) {
  const Source& source = setup.source;
  const double fps = run.options.fps;
  const auto per_tick = static_cast<std::size_t>(streams);
  const std::size_t wanted =
      per_tick * static_cast<std::size_t>(std::max(seconds * fps, kFewestTicks));
  LoaderOptions options = run.session.reporting(run.spec_for(setup, PassRole::load, 1).loader);
  options.prefetch = kFramesPerThread * static_cast<std::size_t>(options.threads);
  options.shuffle_buffer = 0;
  Loader loader(source.reader, with_masks_of(*source.reader, options));
  loader.warm_up();

  LiveStreams live{source.name, streams, fps};
  Histogram latency;
  for (std::size_t played = 0; played < wanted;) {
    Plan plan = run.runner.next_plan(source, wanted - played, true, options);
    played += std::max(plan.units.size(), wanted / kMostReplays);
    plan.tick = from_seconds(1 / fps);
    plan.units_per_tick = per_tick;
    set_cache(source, plan, run.options.cold, options.make_engine);
    loader.start(plan);
    const Instant start = loader.stats().started;
    while (const auto frame = loader.next()) {
      const Instant due =
          start + plan.tick * static_cast<Duration::rep>(frame->samples[0].position / per_tick);
      const Duration delay = Clock::now() - due;
      latency.add(delay);
      live.late_frames += delay > plan.tick ? 1 : 0;
      if (to_seconds(delay) > seconds) {  // Hopelessly behind.
        played = wanted;
        break;
      }
    }
  }
  live.frames = latency.count;
  live.seconds = ratio(live.frames, streams * fps);
  live.latency_ms_p50 = latency.percentile_ms(0.5);
  live.latency_ms_p99 = latency.percentile_ms(0.99);
  return live;
}

LiveStreams play_and_search(RunContext& run, const ReaderSetup& setup) {
  const int streams = run.options.streams;
  LiveStreams live = play(run, setup, streams, run.options.stream_seconds);
  int held = live.keeps_up() ? streams : 0;
  int too_many = live.keeps_up()
                     ? std::max(streams, static_cast<int>(setup.images_per_s / run.options.fps)) + 1
                     : streams;
  for (int trials = 0; too_many - held > 1 && trials < kMostTrials; ++trials) {
    const int tried = (held + too_many) / 2;
    (play(run, setup, tried, kTrialSeconds).keeps_up() ? held : too_many) = tried;
  }
  live.streams_held = held;
  return live;
}

}  // namespace

void run_live_streams(RunContext& run) {
  if (run.input.groups() != nullptr) return run_cameras(run);
  for (const ReaderSetup& setup : run.readers.setups()) {
    if (!setup.is_ready || setup.format != DatasetFormat::files ||
        setup.source.reader->units()[0].records != 1)
      continue;
    run.session.progress("playing live streams");
    run.session.result.live = play_and_search(run, setup);
    return;
  }
  run.session.note(option_name("streams", "--streams") +
                   " needs a reader with one image per file, or a memory reader.");
}

}  // namespace feedbench

#include "suite/detector.h"

#include "support/catch.h"

namespace feedbench::test {

TEST_CASE("a detector takes the frames that are ready, up to its batch", "[suite]") {
  // Four frames a second apart, each ready after half a second.
  const std::vector<PlayedFrame> frames = {{3, 3.125, 0.125, 3.5},
                                           {0, 0.125, 0.125, 0.5},
                                           {1, 1.125, 0.125, 1.5},
                                           {2, 2.125, 0.125, 2.5}};
  const LiveStreams alone = detect(frames, {.step_ms = 2000}, 1, 4);
  CHECK(alone.late_frames == 2);  // They are done after 2.5, 3.5, 4.5 and 5.5 s.
  const FrameTimes times = alone.times.value_or(FrameTimes());
  CHECK((times.thread_wait_ms == 125 && times.decode_ms == 250 && times.resize_ms == 125));
  CHECK((times.detector_wait_ms == 1500 && times.step_ms == 2000));
  CHECK(detect(frames, {.step_ms = 2000}, 4, 4).keeps_up());
  CHECK(detect(frames, {}, 1, 0.4).late_frames == 4);
}

}  // namespace feedbench::test

#pragma once

#include <deque>

#include "feedbench/readers/groups.h"
#include "suite/detector.h"

namespace feedbench {

/// Cameras that loop over stretches of videos in memory, each with a player of its own.
class CameraBank {
 public:
  /// `reader` has SampleGroups. Throws UsageError if it has no frames.
  CameraBank(const Reader& reader, const LoaderOptions& options);

  struct Play {
    int cameras;
    double
        period;  ///< In seconds between a camera's frames. The cameras are spread evenly over it.
    double seconds;
    double hopeless_delay;  ///< It ends once a frame has waited this long for a thread.
  };
  /// Decodes and resizes each frame when it is due. Bad frames are left out. The cameras go on from
  /// where they stopped.
  std::vector<PlayedFrame> play(const Play& play);

 private:
  struct Camera {
    const std::vector<Record>* footage;
    std::size_t next;
    std::unique_ptr<GroupDecoder> player;

    Record take_frame();
  };
  struct Worker {
    std::unique_ptr<Decoder> decoder;
    Buffer tensor;
  };

  void add_cameras(std::size_t count);

  TimeSource& clock_;
  std::shared_ptr<const Reader> held_;
  std::vector<std::vector<Record>> footage_;
  std::vector<Camera> cameras_;
  std::deque<Worker> workers_;
};

}  // namespace feedbench

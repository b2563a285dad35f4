// For a build without FFmpeg.

#include "feedbench/core/shared_library.h"
#include "feedbench/readers/video.h"
#include "readers/formats/video/backend.h"

namespace feedbench {

std::string why_no_video_writer() {
  return std::string("this build leaves out video: to read it, pip install the wheel; or ") +
         kHowToGetFullBuild + " with Debian's libavformat-dev, or conda-forge's ffmpeg";
}

std::unique_ptr<VideoWriter> make_video_writer(const std::string& /*path*/,
                                               const VideoEncoding& /*encoding*/) {
  throw UsageError(why_no_video_writer());
}

video::Track video::index_video(const ShardBytes& /*file*/, const Limits& /*limits*/) {
  throw UsageError(why_no_video_writer());
}

std::unique_ptr<video::Codec> video::make_codec(const Limits& /*limits*/) {
  throw UsageError(why_no_video_writer());
}

}  // namespace feedbench

#pragma once

#include "readers/formats/video/backend.h"
#include "readers/formats/video/ffmpeg/library.h"

namespace feedbench::video {

class FfmpegFrame final : public Frame {
 public:
  explicit FfmpegFrame(Owned<AVFrame> frame) : frame_(std::move(frame)) {}

  Picture picture(Buffer& scratch) const override;

 private:
  Owned<AVFrame> frame_;
};

}  // namespace feedbench::video

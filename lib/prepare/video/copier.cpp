#include "feedbench/prepare/video_copier.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace feedbench {

VideoCopier::VideoCopier(const Reader& reader, int keyframe_interval, bool durable, PathOf path_of)
    : reader_(reader), durable_(durable), path_of_(std::move(path_of)) {
  encoding_.keyframe_interval =
      keyframe_interval > 0 ? keyframe_interval : usual_interval(reader.groups()->facts());
}

int VideoCopier::usual_interval(const GroupFacts& facts) {
  return static_cast<int>(std::lround(
      std::clamp<double>(facts.keyframe_interval, 1, VideoEncoding().keyframe_interval)));
}

void VideoCopier::add(const Sample& sample) {
  const std::uint32_t file = reader_.units()[sample.unit].file;
  if (std::exchange(file_, file) != file) finish();
  if (!writer_) {
    const VideoSet& videos = *videos_of(reader_);
    encoding_.width = sample.decoded.width;
    encoding_.height = sample.decoded.height;
    encoding_.frames_per_s = ratio(videos.file(file).frames_per_s, videos.facts().frame_step);
    writer_ = make_video_writer(path_of_(file), encoding_);
  }
  if (sample.decoded.width != encoding_.width || sample.decoded.height != encoding_.height) {
    throw Error(reader_.path(sample.unit) + ": its frames change in size, so give the copy " +
                option_name("a size", "--size"));
  }
  writer_->add(as_bytes(sample.decoded.attachment));
}

void VideoCopier::finish() {
  if (writer_) bytes_ += std::exchange(writer_, nullptr)->finish(durable_);
}

}  // namespace feedbench

#pragma once

#include "feedbench/readers/format.h"
#include "feedbench/readers/groups.h"

/// Videos, whose samples are frames. FFmpeg is loaded when the first one is opened. A unit is a
/// keyframe group: the clips that start between two keyframes. docs/video.md has the rules.
namespace feedbench {

struct VideoFile {
  std::string key;
  double frames_per_s = 0;
};

/// What a Reader of videos adds. Any thread may call it.
class VideoSet : public SampleGroups {
 public:
  /// For a `Unit::file`.
  virtual VideoFile file(std::uint32_t number) const = 0;
  /// The same videos, with each frame a sample of its own.
  virtual std::shared_ptr<const Reader> with_every_frame() const = 0;
};

/// Null unless its samples are the frames of videos.
inline const VideoSet* videos_of(const Reader& reader) {
  return dynamic_cast<const VideoSet*>(reader.groups());
}

Format video_format();

struct VideoEncoding {
  int width = 0;  ///< Both are even.
  int height = 0;
  double frames_per_s = 30;
  int keyframe_interval = 250;
};

/// Writes one MP4 of H.264, which appears under its name only after `finish`. Calls throw Error.
class VideoWriter {
 public:
  virtual ~VideoWriter() = default;

  /// The planes of YCbCr 4:2:0, one after the other, in BT.601's limited range.
  virtual void add(Bytes planes) = 0;
  /// Returns the file's size. With `durable`, the bytes reach storage before the name appears.
  virtual std::uint64_t finish(bool durable) = 0;
};

/// Why `make_video_writer` would throw UsageError; empty if it would not.
std::string why_no_video_writer();
std::unique_ptr<VideoWriter> make_video_writer(const std::string& path,
                                               const VideoEncoding& encoding);

}  // namespace feedbench

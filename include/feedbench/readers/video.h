#pragma once

#include "feedbench/readers/format.h"

/// Videos, whose samples are frames. FFmpeg is loaded when the first one is opened. A unit is a
/// keyframe group: the clips that start between two keyframes. docs/video.md has the rules.
namespace feedbench {

/// Decodes frames of one reader's videos, quickest when it is asked for those of one unit in order.
/// One thread uses it at a time.
class FramePlayer {
 public:
  struct Work {
    std::uint64_t frames_decoded = 0;
    std::uint64_t bytes_read = 0;  ///< Besides those of the units.
  };

  virtual ~FramePlayer() = default;

  /// Sets the `picture` of a record that has its `unit`, valid until the next call; or else its
  /// `problem`. Adds to `work`.
  virtual void play(Record& record, Work& work) = 0;
};

struct VideoFacts {
  std::size_t frame_step = 1;
  std::size_t clip = 1;
  std::uint64_t frames = 0;      ///< Of all files, samples or not.
  double keyframe_interval = 0;  ///< In frames, on average.
  double mean_pixels = 0;
  std::uint64_t largest_pixels = 0;

  /// About what a FramePlayer holds: its reference frames, and those that wait their turn.
  std::uint64_t player_bytes() const { return 12 * largest_pixels + (1 << 20); }
};

struct VideoFile {
  std::string key;
  double frames_per_s = 0;
};

/// What a Reader of videos adds. Any thread may call it.
class VideoSet {
 public:
  virtual ~VideoSet() = default;

  virtual const VideoFacts& facts() const = 0;
  /// For a `Unit::file`.
  virtual VideoFile file(std::uint32_t number) const = 0;

  /// It must not outlive the reader. One that is not `live` decodes a few frames ahead, to see
  /// whether those that a frame depends on are damaged.
  virtual std::unique_ptr<FramePlayer> make_player(bool live) const = 0;

  /// The same videos, with each frame a sample of its own.
  virtual std::shared_ptr<const Reader> with_every_frame() const = 0;
  /// Reads those units now, and supplies them from memory in that order. Throws Error.
  virtual std::shared_ptr<const Reader> in_memory(std::span<const std::uint32_t> units) const = 0;
};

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

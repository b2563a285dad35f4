#pragma once

#include "feedbench/core/picture.h"
#include "readers/formats/shard_bytes.h"
#include "readers/formats/video/track.h"

/// What FFmpeg does for us. Without it, these functions throw a UsageError that names the package.
namespace feedbench::video {

/// Of the file's main video stream. Throws Damage for a file that gives no frame, and Error if a
/// read fails.
Track index_video(const ShardBytes& file, const Limits& limits);

class Frame {
 public:
  virtual ~Frame() = default;

  /// Planes that are not of 8 bits go to `scratch`. Throws Damage.
  virtual Picture picture(Buffer& scratch) const = 0;
};

class Codec {
 public:
  struct Output {
    std::unique_ptr<Frame> frame;
    std::int64_t packet = 0;  ///< Its number, as it was sent.
    bool is_flawed = false;
  };
  struct Reply {
    std::vector<Output> outputs;  ///< In the order of showing.
    int delay = 0;                ///< The packets by which they come late.
    bool has_failed = false;
    bool has_complained = false;  ///< Which it also does of some sound files.
  };

  virtual ~Codec() = default;

  /// Makes it ready for any keyframe of `track`. Throws Damage.
  virtual void reset(const Track& track) = 0;
  /// Unless `is_wanted`, it may pass over a packet that no other depends on.
  virtual Reply send(Bytes bytes, std::uint32_t packet, bool is_key, bool is_wanted) = 0;
  /// Gives what it still holds, and then needs a `reset`.
  virtual Reply drain() = 0;
};

std::unique_ptr<Codec> make_codec(const Limits& limits);

}  // namespace feedbench::video

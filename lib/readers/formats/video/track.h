#pragma once

#include <memory>
#include <span>
#include <vector>

#include "readers/formats/video/container.h"

namespace feedbench::video {

struct CodecSetup;

/// What the codec takes at once: usually one frame.
struct Packet {
  static constexpr std::uint32_t kLargestBytes = (1U << 29) - 1;

  std::uint64_t offset = 0;
  std::uint32_t size : 29 = 0;
  std::uint32_t is_key : 1 = 0;
  std::uint32_t is_hidden : 1 = 0;   ///< Others may need it, but it is not shown.
  std::uint32_t is_damaged : 1 = 0;  ///< By the container's word.
  std::uint32_t order = 0;           ///< Its picture's place in time, among all packets.
};

/// Where the frames of one file's video stream lie. A packet's number is its place in `packets`.
struct Track {
  /// Drops what precedes the first keyframe, and fills in the orders and all that follows from
  /// them. `times` has each packet's, or is empty if the container gives none.
  void arrange(std::vector<std::int64_t> times);

  /// The keyframe from which the picture of that order can be decoded.
  std::uint32_t keyframe_for(std::uint32_t order) const;
  /// The bytes from a packet's offset on that hold it.
  std::uint64_t extent_of(std::uint32_t packet) const;
  /// The number of a packet's frame, or if it is hidden, of the next.
  std::size_t frame_of(std::uint32_t packet) const;

  Container container = Container::mp4;
  std::uint64_t file_bytes = 0;
  std::shared_ptr<const CodecSetup> setup;
  int width = 0;
  int height = 0;
  int orientation = 1;
  double frames_per_s = 0;
  bool has_other_videos = false;
  std::string loss;  ///< If not empty: why frames are missing, or all of them.

  std::vector<Packet> packets;           ///< In the order of decoding.
  std::vector<std::uint32_t> frames;     ///< The packet of each.
  std::vector<std::uint32_t> keyframes;  ///< Likewise.
  bool has_times = false;                ///< Without them, pictures are told apart by counting.
  int reorder_depth = 0;               ///< The most pictures that are decoded ahead of their turn.
  std::size_t frames_without_key = 0;  ///< At the start, and not among `frames`.
};

}  // namespace feedbench::video

#pragma once

#include "feedbench/readers/reader.h"

/// Samples that can only be decoded together with their neighbours, as the frames between two
/// keyframes are. Each unit of such a reader is one group.
namespace feedbench {

/// Decodes the samples of one reader, quickest when it is asked for those of one unit in order. One
/// thread uses it at a time.
class GroupDecoder {
 public:
  struct Work {
    std::uint64_t frames_decoded = 0;
    std::uint64_t bytes_read = 0;  ///< Besides those of the units.
  };

  virtual ~GroupDecoder() = default;

  /// Sets the `picture` of a record that has its `unit`, valid until the next call; or else its
  /// `defect`. Adds to `work`.
  virtual void play(Record& record, Work& work) = 0;
};

struct GroupFacts {
  std::size_t frame_step = 1;
  std::size_t clip = 1;
  std::uint64_t frames = 0;      ///< Of all files, samples or not.
  double keyframe_interval = 0;  ///< In frames, on average.
  double mean_pixels = 0;
  std::uint64_t largest_pixels = 0;

  /// About what a GroupDecoder holds: its reference frames, and those that wait their turn.
  std::uint64_t player_bytes() const { return 12 * largest_pixels + (1 << 20); }
};

/// What such a Reader adds. Any thread may call it.
class SampleGroups {
 public:
  virtual ~SampleGroups() = default;

  virtual const GroupFacts& facts() const = 0;
  /// It must not outlive the reader. One that is not `live` decodes a few frames ahead, to see
  /// whether those that a frame depends on are damaged.
  virtual std::unique_ptr<GroupDecoder> make_player(bool live) const = 0;
  /// Reads those units now, and supplies them from memory in that order. Throws Error.
  virtual std::shared_ptr<const Reader> in_memory(std::span<const std::uint32_t> units) const = 0;
};

}  // namespace feedbench

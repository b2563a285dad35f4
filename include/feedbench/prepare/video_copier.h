#pragma once

#include <functional>

#include "feedbench/loader/batch.h"
#include "feedbench/readers/video.h"

namespace feedbench {

/// Encodes frames that a Loader gives in order, with Recoding::ycbcr, into one new file for each of
/// the reader's. Calls throw Error.
class VideoCopier {
 public:
  using PathOf = std::function<std::string(std::uint32_t file)>;

  /// `reader` has a VideoSet, and outlives it. A `keyframe_interval` of 0 is `usual_interval`.
  VideoCopier(const Reader& reader, int keyframe_interval, bool durable, PathOf path_of);

  /// That of the videos themselves, up to 250.
  static int usual_interval(const GroupFacts& facts);

  void add(const Sample& sample);
  /// Finishes the file at hand, if there is one.
  void finish();
  /// Of the finished files.
  std::uint64_t bytes() const { return bytes_; }

 private:
  const Reader& reader_;
  bool durable_;
  PathOf path_of_;
  VideoEncoding encoding_;
  std::uint32_t file_ = 0;
  std::unique_ptr<VideoWriter> writer_;
  std::uint64_t bytes_ = 0;
};

}  // namespace feedbench

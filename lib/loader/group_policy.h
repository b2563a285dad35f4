#pragma once

#include "feedbench/loader/loader.h"
#include "feedbench/readers/groups.h"
#include "loader/clip_mixer.h"

namespace feedbench {

/// How a Loader spends memory on keeping its threads busy with SampleGroups. A group is decoded
/// by one thread at a time, so the batches that are being filled must span several.
class GroupPolicy {
 public:
  /// `options` has its defaults filled in. With `may_deepen`, there may be more than
  /// `options.prefetch` batches.
  GroupPolicy(const Reader& reader, const LoaderOptions& options, std::size_t image_bytes,
              bool may_deepen);

  std::size_t clip() const { return facts_.clip; }
  /// Frames whose numbers give the same when divided by this belong to one clip.
  std::size_t clip_span() const { return facts_.clip * facts_.frame_step; }
  std::size_t players() const;
  std::size_t most_batches() const { return deep_batches_; }

  std::size_t batches_for(const Plan& plan) const;
  /// Unset if the clips keep their order. It does not depend on the threads or on the machine.
  std::optional<ClipMixer> mixer_for(const Plan& plan) const;

 private:
  GroupFacts facts_;
  std::size_t threads_;
  std::size_t shuffle_buffer_;
  std::size_t lanes_;
  std::size_t pending_;
  std::size_t deep_batches_;
};

}  // namespace feedbench

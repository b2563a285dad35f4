#pragma once

#include <functional>
#include <string>

#include "feedbench/loader/loader.h"
#include "feedbench/prepare/synthetic.h"
#include "feedbench/readers/dataset.h"

namespace feedbench {

struct PrepareOptions {
  /// `files` always resizes. Shards keep the original bytes unless `resize` is set.
  DatasetFormat format = DatasetFormat::files;
  bool resize = false;
  std::uint64_t shard_bytes = std::uint64_t{128} << 20;
  /// Pack in a seeded random order, since the records of a shard are later read in sequence.
  bool shuffle = true;
  std::uint64_t seed = 0;
  /// The size and fit, threads, engine, limits, and what to do about bad samples.
  LoaderOptions loader;
  std::function<void(std::uint64_t samples_done)> on_progress;
  /// Above 0: resize to this shorter side instead, keeping the shape and never enlarging.
  int shorter_side = 0;
  /// Leave out all but the image and the label. Otherwise Reader::with_fields are carried along.
  bool drop_fields = false;
  /// A small set is cut into about this many shards, so that workers can share it. Unset: 16,
  /// unless `shard_bytes` has been changed.
  std::optional<int> fewest_shards;
  /// For the video format, in frames. 0: that of the source, up to 250.
  int keyframe_interval = 0;
};

struct Prepared {
  std::uint64_t written = 0;
  std::uint64_t already_there = 0;  ///< From an earlier run that did not finish.
  std::uint64_t skipped = 0;
  std::uint64_t bytes = 0;  ///< Written by this run.
  /// Of the skipped: those whose read failed. The output stays unfinished until a rerun gets them.
  std::uint64_t unread = 0;
  std::vector<std::string> notes;
  std::uint64_t lost_files = 0;  ///< Shards of the source that gave nothing, or only a part.
};

/// Whether it can be a PrepareOptions::format.
bool can_prepare(DatasetFormat format);

/// Converts `source` into the folder `destination`. Each file appears whole or not at all, and the
/// same call finishes a run that was killed, and tries skipped files again.
///
/// Throws UsageError, before writing, if `destination` lies in the source, holds anything but the
/// output of this very conversion, is in use, or lacks the space; and if the source has changed
/// since it was converted. Throws Error if writing fails, or reading a shard.
Prepared prepare(const Dataset& source, const std::string& destination,
                 const PrepareOptions& options);

/// Writes `count` synthetic JPEGs into `destination`, under the same rules.
Prepared write_synthetic_set(const std::string& destination, SyntheticKind kind,
                             std::uint64_t count, std::uint64_t seed = 0,
                             const std::function<void(std::uint64_t)>& on_progress = {});

}  // namespace feedbench

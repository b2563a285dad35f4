#pragma once

#include "feedbench/readers/video.h"
#include "feedbench/result/result.h"
#include "suite/copies.h"

namespace feedbench {

/// An interval at which every clip starts on a keyframe, or just after one.
int close_keyframe_interval(const GroupFacts& facts);

/// Encodes some of `videos` again for `limit.seconds`, as `prepare` would, at the size of `loading`
/// and with the keyframe interval of `made`. Repeats them in the new folder `folder` within the
/// rest of `limit`, and fills in `made`. Throws UsageError if no clip can be had.
std::shared_ptr<const Reader> write_video_copies(const VideoSet& videos,
                                                 const LoaderOptions& loading,
                                                 const std::string& folder, const WorkLimit& limit,
                                                 Conversion& made);

}  // namespace feedbench

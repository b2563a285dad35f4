#pragma once

#include "feedbench/result/result.h"

/// What a verdict says of video.
namespace feedbench {

/// What its keyframes cost the loader of `pass`.
std::string keyframe_sentence(const DataShape& data, const Pass& pass);

/// For a Result that has `cameras`, of which `live` is one.
std::vector<std::string> camera_sentences(const Result& result, const LiveStreams& live);

}  // namespace feedbench

#pragma once

#include <string>

#include "feedbench/readers/shard_reader.h"

namespace feedbench {

/// Finds the image and label in a serialised `tf.train.Example`. The image points into `payload`.
/// A record without one comes back with a problem that lists its keys.
Record parse_example(Bytes payload, const ShardOptions& options);

std::string serialise_example(std::string_view key, Bytes image, std::int64_t label,
                              const std::vector<SampleField>& fields = {});

}  // namespace feedbench

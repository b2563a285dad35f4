#pragma once

#include "feedbench/readers/shard_reader.h"

namespace feedbench {

/// `options` outlives the stream, as `source` does.
std::unique_ptr<RecordStream> make_tfrecord_stream(ChunkSource& source,
                                                   const ShardOptions& options);

/// `body` is a payload and its CRC. The result points into it, and has no offset.
Record parse_tfrecord_body(Bytes body, const ShardOptions& options);

}  // namespace feedbench

#pragma once

#include "feedbench/readers/shard_reader.h"

namespace feedbench {

/// Whether `bytes` start like a tar archive: a header block whose checksum holds.
bool starts_with_tar_header(Bytes bytes);

/// `options` outlives the stream, as `source` does.
std::unique_ptr<RecordStream> make_tar_stream(ChunkSource& source, const ShardOptions& options);

}  // namespace feedbench

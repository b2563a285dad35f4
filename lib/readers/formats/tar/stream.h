#pragma once

#include "feedbench/readers/shard_reader.h"

namespace feedbench {

/// Whether `bytes` start like a tar archive: a header block whose checksum holds.
bool starts_with_tar_header(Bytes bytes);

/// `options` outlives the stream, as `source` does.
std::unique_ptr<RecordStream> make_tar_stream(ChunkSource& source, const ShardOptions& options);

/// For an index: each image and field holds where its bytes lie, as `tar::place_text` writes that.
/// The options' own choice of fields does not count.
std::unique_ptr<RecordStream> make_tar_locator(ChunkSource& source, const ShardOptions& options);

}  // namespace feedbench

#pragma once

#include "feedbench/readers/format.h"

namespace feedbench {

/// WebDataset tar shards, plain or gzip. Every member that holds an image is a sample, labelled by
/// the `.cls` member with the same key.
class TarReader final : public ShardReader {
 public:
  /// Throws Error if a shard is missing.
  explicit TarReader(FileTable shards, ShardOptions options = {});

  std::unique_ptr<RecordStream> open_stream(std::size_t unit, ChunkSource& source) const override;
  std::unique_ptr<const Reader> with_fields(const FieldChoice& wanted) const override;
};

/// Writes KEY.cls, if there is a label, KEY.jpg (or the image's own format), and a member for each
/// field. A key that has to be changed is kept in KEY.key.
std::unique_ptr<ShardWriter> make_tar_writer(const std::string& path);

/// Its row in the table of formats.
Format tar_format();

}  // namespace feedbench

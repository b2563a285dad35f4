#pragma once

#include "feedbench/readers/format.h"
#include "feedbench/readers/range_reader.h"

namespace feedbench {

namespace tar {
class SampleTable;
}

/// WebDataset tar shards, plain or gzip. Every member that holds an image is a sample, but for the
/// mask of another, and is labelled by the `.cls` member with the same key.
///
/// A shard with our index (NAME.idx), or with one that is built for it, is split into ranges of
/// about 1 MiB, which shuffle and read in parallel. Any other is a stream.
class TarReader final : public RangeReader {
 public:
  /// Reads or builds the indexes. Throws Error if a shard is missing.
  explicit TarReader(FileTable shards, ShardOptions options = {});

  std::unique_ptr<RecordStream> open_stream(std::size_t unit, ChunkSource& source) const override;
  std::unique_ptr<const Reader> with_fields(const FieldChoice& wanted) const override;
  std::string counting_recipe() const override;

  /// The warnings that indexed shards would have given as streams.
  const std::vector<Problem>& notices() const { return notices_; }

 private:
  Record parse_record(std::size_t number, Bytes bytes) const override;

  std::shared_ptr<const tar::SampleTable> samples_;
  std::vector<Problem> notices_;
};

/// Writes KEY.cls, if there is a label, KEY.jpg (or the image's own format), a member for each
/// field, and the index `path`.idx. A key that has to be changed is kept in KEY.key.
std::unique_ptr<ShardWriter> make_tar_writer(const std::string& path);

/// Its row in the table of formats.
Format tar_format();

}  // namespace feedbench

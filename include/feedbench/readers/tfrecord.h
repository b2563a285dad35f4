#pragma once

#include "feedbench/readers/format.h"
#include "feedbench/readers/range_reader.h"

namespace feedbench {

/// TFRecord shards of `tf.train.Example`: plain, gzip or zlib, with both CRCs checked.
///
/// A shard with a DALI index that agrees with it (NAME.idx, or the extension replaced by .idx; see
/// ShardOptions::indexes), or with one that is built for it, is split into ranges of about 1 MiB,
/// which shuffle and read in parallel. Any other is a stream.
/// After a damaged header, reading resumes at the next intact one.
class TfRecordReader final : public RangeReader {
 public:
  /// Reads or builds the indexes. Throws Error if a shard is missing.
  explicit TfRecordReader(FileTable shards, ShardOptions options = {});

  std::unique_ptr<RecordStream> open_stream(std::size_t unit, ChunkSource& source) const override;
  std::unique_ptr<const Reader> with_fields(const FieldChoice& wanted) const override;
  std::string counting_recipe() const override;

  /// Indexes that were passed over because they disagree with their shard.
  std::size_t stale_indexes() const { return stale_indexes_; }

 private:
  Record parse_record(std::size_t number, Bytes bytes) const override;

  std::size_t stale_indexes_ = 0;
};

/// Writes `image/encoded`, `image/format`, `image/filename` and `image/class/label` (-1 for none),
/// a feature for each field, and the DALI index `path`.idx.
std::unique_ptr<ShardWriter> make_tfrecord_writer(const std::string& path);

/// Its row in the table of formats.
Format tfrecord_format();

}  // namespace feedbench

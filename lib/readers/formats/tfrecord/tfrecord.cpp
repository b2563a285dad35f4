#include <fmt/format.h>

#include <numeric>

#include "feedbench/core/file.h"
#include "feedbench/core/parallel.h"
#include "feedbench/readers/range_reader.h"
#include "readers/formats/built_in.h"
#include "readers/formats/tfrecord/example.h"
#include "readers/formats/tfrecord/framing.h"
#include "readers/formats/tfrecord/index_place.h"
#include "readers/formats/tfrecord/stream.h"
#include "readers/indexing.h"

namespace feedbench {
namespace {

using tfrecord::kFramingBytes;
using tfrecord::kHeaderBytes;
using Sizes = std::vector<std::uint32_t>;

// An index of the same records in another order tiles the shard too, so some headers are compared.
// One that is damaged proves nothing either way; reading will report it.
bool headers_agree(const Store& store, const std::string& path, const Sizes& sizes) {
  Buffer header;
  Read read{.path = path, .size = kHeaderBytes, .buffer = &header};
  int damaged = 0;
  for (const std::size_t record : {std::size_t{0}, sizes.size() / 2, sizes.size() - 1}) {
    read.offset = std::accumulate(sizes.data(), sizes.data() + record, std::uint64_t{0});
    store.read(read);
    if (read.error != 0) return false;
    const auto length = tfrecord::read_header(header.bytes());
    if (length ? *length + kFramingBytes != sizes[record] : ++damaged > 1) return false;
  }
  return true;
}

struct Shard {
  Unit whole;
  std::optional<Sizes> sizes;
  bool has_index = false;
  std::shared_ptr<const SeekPoints> seek_points;
};

void read_index(const std::string& path, const std::string& folder, const ShardOptions& options,
                Shard& shard) {
  const Store& store = *options.store;
  const auto text = tfrecord::read_index_text(store, path, folder);
  shard.has_index = text.has_value();
  if (!text || shard.whole.size == 0) return;
  auto sizes = tfrecord::parse_index(*text, shard.whole.size);
  if (sizes && *std::max_element(sizes->begin(), sizes->end()) <= options.limits.max_record_bytes &&
      headers_agree(store, path, *sizes)) {
    shard.sizes = std::move(sizes);
  }
}

// Where each record starts. A shard with a lost stretch stays a stream, which names that.
void build_missing_indexes(const FileTable& files, const ShardOptions& options,
                           std::vector<Shard>& shards) {
  std::vector<Unit> missing;
  for (const Shard& shard : shards) {
    if (!shard.sizes && shard.whole.size > 0) missing.push_back(shard.whole);
  }
  const ShardOptions opaque{.opaque = true, .limits = options.limits};
  const Indexer indexer{parsing_recipe("tfrecord", opaque),
                        [&](ChunkSource& source) { return make_tfrecord_stream(source, opaque); },
                        [](const Record& record) { return fmt::format("{}\n", *record.offset); },
                        [](const Gap&) { return "lost\n"; }};
  const std::vector<ShardIndex> indexes = build_indexes(files, missing, options, indexer);
  for (std::size_t i = 0; i < missing.size(); ++i) {
    Shard& shard = shards[missing[i].file];
    shard.seek_points = indexes[i].seek_points;
    shard.sizes = tfrecord::sizes_between(indexes[i].text, indexes[i].shard_bytes,
                                          options.limits.max_record_bytes + kFramingBytes);
  }
}

// With the DALI index `path`.idx. A label of -1 stands for none.
class TfRecordWriter final : public ShardWriter {
 public:
  explicit TfRecordWriter(const std::string& path) : shard_(path), index_(path + ".idx") {}

  void add(std::string_view key, Bytes image, std::int64_t label) override {
    add_with_extras(key, image, label, {});
  }

  void add_with_extras(std::string_view key, Bytes image, std::int64_t label,
                       const Extras& extras) override {
    const std::string name = extras.key.empty()           ? std::string(key)
                             : extras.image_field.empty() ? extras.key
                                                          : extras.key + "." + extras.image_field;
    const std::string record =
        tfrecord::frame(serialise_example(name, image, label, extras.fields));
    index_.append(as_bytes(fmt::format("{} {}\n", shard_.size(), record.size())));
    shard_.append(as_bytes(record));
  }

  std::uint64_t size_bytes() const override { return shard_.size(); }

  void finish(bool durable) override {
    index_.commit(durable);  // First, so that a whole shard always has its index.
    shard_.commit(durable);
  }

 private:
  AtomicFile shard_;
  AtomicFile index_;
};

class TfRecordReader final : public RangeReader {
 public:
  TfRecordReader(FileTable shards, ShardOptions options, std::vector<std::string>& notes)
      : RangeReader(std::move(shards), std::move(options)) {
    const std::string index_folder = tfrecord::find_index_folder(shards_, options_);
    std::vector<Shard> found(shards_.size());
    parallel_for(found.size(), waiting_threads(), [&](std::size_t file) {
      found[file].whole = stream_unit(file);
      read_index(shards_.path(file), index_folder, options_, found[file]);
    });
    const auto stale = std::count_if(found.begin(), found.end(), [](const Shard& shard) {
      return shard.has_index && !shard.sizes && shard.whole.size > 0;
    });
    if (stale > 0)
      notes.push_back(
          fmt::format("{} indexes disagree with their shards and were not used.", stale));
    if (options_.builds_indexes) build_missing_indexes(shards_, options_, found);
    for (const Shard& shard : found) {
      if (shard.sizes) {
        std::uint64_t offset = 0;
        for (const std::uint32_t size : *shard.sizes) {
          shard.seek_points ? add_inflated_record(shard.whole.file, shard.seek_points, offset, size)
                            : add_record(shard.whole.file, offset, size);
          offset += size;
        }
      } else if (shard.whole.size > 0) {
        add_stream(shard.whole);
      }
    }
  }

  Record parse_record(std::size_t /*number*/, Bytes bytes) const override {
    if (tfrecord::read_header(bytes) != bytes.size() - kFramingBytes)
      return Record::bad({}, "the record's header is damaged, or the index is stale");
    return parse_tfrecord_body(bytes.subspan(kHeaderBytes), options_);
  }

  std::unique_ptr<RecordStream> open_stream(std::size_t /*unit*/,
                                            ChunkSource& source) const override {
    return make_tfrecord_stream(source, options_);
  }

  std::unique_ptr<const Reader> with_fields(const FieldChoice& wanted) const override {
    auto twin = std::make_unique<TfRecordReader>(*this);
    twin->options_.fields = wanted;
    return twin;
  }

  std::string counting_recipe() const override { return parsing_recipe("tfrecord", options_); }
};

}  // namespace

Format tfrecord_format() {
  const auto open = [](FileTable shards, const ShardOptions& options,
                       std::vector<std::string>& notes) {
    return std::make_shared<TfRecordReader>(std::move(shards), options, notes);
  };
  return {
      .name = "tfrecord",
      .title = "TFRecord",
      .name_marks = {".tfrec", ".record", "-of-0"},
      .recognise = [](Bytes head) { return tfrecord::read_header(head).has_value(); },
      .open = open,
      .make_writer = [](const std::string& path) { return std::make_unique<TfRecordWriter>(path); },
      .written_image_key = "image/encoded",
      .written_overhead_bytes = 150,
      .builds_indexes = true};
}

}  // namespace feedbench

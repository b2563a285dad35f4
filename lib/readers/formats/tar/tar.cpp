#include <fmt/format.h>

#include "feedbench/core/parallel.h"
#include "feedbench/core/text.h"
#include "feedbench/readers/range_reader.h"
#include "readers/formats/built_in.h"
#include "readers/formats/tar/sample_join.h"
#include "readers/formats/tar/sample_table.h"
#include "readers/formats/tar/stream.h"
#include "readers/indexing.h"

namespace feedbench {
namespace {

constexpr std::size_t kNoticesQuoted = 3;

// Whether the index is sound, and has the images and the labels that the options ask for.
bool fits_options(std::string_view lines, std::uint64_t shard_bytes, const ShardOptions& options) {
  const auto is_chosen = [](const std::string& key, const std::string& field) {
    return key.empty() || lower_case(key) == lower_case(field);
  };
  const std::uint64_t largest = std::min<std::uint64_t>(options.limits.max_record_bytes, INT32_MAX);
  bool fits = true;
  const auto look_at = [&](const tar::IndexedSample& sample) {
    fits = fits && sample.members[0].place.size <= largest &&
           is_chosen(options.image_key, sample.members[0].field) &&
           is_chosen(options.label_key, sample.label_field) &&
           !is_field_named(sample.members[0].field, options.mask_key);
  };
  return tar::parse_index(lines, shard_bytes, look_at) && fits;
}

// Without its heading. Empty if there is none for these bytes and options.
std::string index_beside(const std::string& path, std::uint64_t shard_bytes,
                         const ShardOptions& options) {
  std::string text = read_whole(*options.store, path + ".idx").value_or("");
  const std::string heading = tar::index_heading(shard_bytes);
  if (!text.starts_with(heading)) return "";
  text.erase(0, heading.size());
  return fits_options(text, shard_bytes, options) ? text : "";
}

// A member that lies apart from its image cannot be fetched out of a compressed shard.
bool has_only_neighbours(const ShardIndex& index) {
  bool has_only = true;
  const auto look_at = [&](const tar::IndexedSample& sample) {
    const tar::Place read = tar::place_to_read(sample, true);
    has_only = has_only && read.size <= INT32_MAX &&
               std::all_of(sample.members.begin(), sample.members.end(), [&](const auto& member) {
                 return member.place.offset >= read.offset && member.place.end() <= read.end();
               });
  };
  return tar::parse_index(index.text, index.shard_bytes, look_at) && has_only;
}

void build_missing_tar_indexes(const FileTable& shards, const std::vector<Unit>& whole,
                               const ShardOptions& options, std::vector<ShardIndex>& indexes) {
  std::vector<Unit> missing;
  std::copy_if(whole.begin(), whole.end(), std::back_inserter(missing), [&](const Unit& shard) {
    return indexes[shard.file].text.empty() && shard.size > 0;
  });
  const Indexer indexer{parsing_recipe("tar", options),
                        [&](ChunkSource& source) { return make_tar_locator(source, options); },
                        tar::line_of_record, tar::line_of_gap};
  std::vector<ShardIndex> built = build_indexes(shards, missing, options, indexer);
  for (std::size_t i = 0; i < missing.size(); ++i) {
    if (fits_options(built[i].text, built[i].shard_bytes, {.limits = options.limits}) &&
        (!built[i].seek_points || has_only_neighbours(built[i])))
      indexes[missing[i].file] = std::move(built[i]);
  }
}

class TarReader final : public RangeReader {
 public:
  TarReader(FileTable shards, ShardOptions options, std::vector<std::string>& notes)
      : RangeReader(std::move(shards), std::move(options)) {
    std::vector<Unit> whole(shards_.size());
    std::vector<ShardIndex> indexes(shards_.size());
    // Each look for an index would be a request, and where the first shard has none, few have one.
    const bool has_indexes =
        shards_.size() > 0 && options_.store->status(shards_.path(0) + ".idx").error == 0;
    parallel_for(whole.size(), waiting_threads(), [&](std::size_t file) {
      whole[file] = stream_unit(file);
      if (has_indexes)
        indexes[file] = {index_beside(shards_.path(file), whole[file].size, options_),
                         whole[file].size};
    });
    if (options_.builds_indexes) build_missing_tar_indexes(shards_, whole, options_, indexes);

    std::size_t notices = 0;
    const auto samples = std::make_shared<tar::SampleTable>();
    for (const Unit& shard : whole) {
      const ShardIndex index = std::move(indexes[shard.file]);
      if (index.text.empty() && shard.size > 0) add_stream(shard);
      const auto add_sample = [&](const tar::IndexedSample& sample) {
        const tar::Place place = tar::place_to_read(sample, index.seek_points != nullptr);
        samples->add(shard.file, sample, place);
        const auto size = static_cast<std::uint32_t>(place.size);
        index.seek_points ? add_inflated_record(shard.file, index.seek_points, place.offset, size)
                          : add_record(shard.file, place.offset, size);
      };
      tar::parse_index(
          index.text, index.shard_bytes, add_sample,
          [&](Record bad) { add_bad_record(shard.file, std::move(bad)); },
          [&](Gap gap) {
            if (gap.is_loss) return add_damage(shard.file, std::move(gap.reason), gap.offset);
            if (++notices <= kNoticesQuoted)
              notes.push_back(fmt::format("In {} at byte {}, {}.",
                                          quoted_name(shards_.key(shard.file)),
                                          gap.offset.value_or(0), gap.reason));
          });
    }
    if (notices > kNoticesQuoted)
      notes.push_back(fmt::format("{} more members of the shards have such problems.",
                                  notices - kNoticesQuoted));
    samples_ = samples;
  }

  Record parse_record(std::size_t number, Bytes bytes) const override {
    return samples_->parse(number, bytes, shards_, options_);
  }

  std::unique_ptr<RecordStream> open_stream(std::size_t /*unit*/,
                                            ChunkSource& source) const override {
    return make_tar_stream(source, options_);
  }

  std::unique_ptr<const Reader> with_fields(const FieldChoice& wanted) const override {
    auto twin = std::make_unique<TarReader>(*this);
    twin->options_.fields = wanted;
    return twin;
  }

  std::string counting_recipe() const override { return parsing_recipe("tar", options_); }

 private:
  std::shared_ptr<const tar::SampleTable> samples_;
};

}  // namespace

Format tar_format() {
  const auto open = [](FileTable shards, const ShardOptions& options,
                       std::vector<std::string>& notes) {
    return std::make_shared<TarReader>(std::move(shards), options, notes);
  };
  return {.name = "tar",
          .title = "tar",
          .name_marks = {".tar", ".tgz"},
          .recognise = starts_with_tar_header,
          .open = open,
          .make_writer = make_tar_writer,
          .written_overhead_bytes = 2048,  // Two headers, the label's block and padding.
          .builds_indexes = true};
}

}  // namespace feedbench

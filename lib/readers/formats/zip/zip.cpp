#include <fmt/format.h>

#include "feedbench/core/parallel.h"
#include "feedbench/core/text.h"
#include "feedbench/readers/range_reader.h"
#include "readers/finder.h"
#include "readers/formats/built_in.h"
#include "readers/formats/label_list.h"
#include "readers/formats/zip/archive_store.h"

namespace feedbench {
namespace zip {
namespace {

// The data set in the archives is found as in folders, and its files are then read as ranges.
class ArchiveReader final : public RangeReader {
 public:
  ArchiveReader(FileTable shards, const ShardOptions& options, std::vector<std::string>& notes)
      : RangeReader(std::move(shards), options),
        archives_(std::make_shared<ArchiveStore>(options_.limits)) {
    std::vector<std::string> damage(shards_.size());
    const std::vector<std::string> roots = read_directories(damage, notes);
    if (!roots.empty()) {
      ShardOptions inside = options_;
      inside.store = archives_;
      inner_ = find_in_archives(roots, inside);
      notes.insert(notes.end(), inner_.notes.begin(), inner_.notes.end());
      files_ = inner_.reader;
      if (files_) add_samples();
    }
    for (std::size_t file = 0; file < damage.size(); ++file) {
      if (!damage[file].empty()) add_damage(file, damage[file]);
    }
  }

  std::string key(std::size_t unit, std::optional<std::uint64_t> offset) const override {
    const auto number = record_at(unit, offset);
    return number ? files_->key(samples_[*number].file, {}) : ShardReader::key(unit, offset);
  }

  std::string file_name(std::size_t unit, std::optional<std::uint64_t> offset) const override {
    const auto number = record_at(unit, offset);
    return number ? files_->file_name(samples_[*number].file, {}) : "";
  }

  void locate(std::size_t unit, Problem& problem) const override {
    if (record_at(unit, problem.offset))
      problem.reason = quoted_name(key(unit, problem.offset)) + ": " + problem.reason;
  }

  std::unique_ptr<const Reader> with_fields(const FieldChoice& wanted) const override {
    auto twin = std::make_unique<ArchiveReader>(*this);
    if (files_) twin->files_ = inner_.reader->with_fields(wanted);
    return twin;
  }

  bool waits_in_unpack() const override { return files_ && files_->waits_in_unpack(); }

  std::vector<std::string> mask_fields() const override {
    return files_ ? files_->mask_fields() : std::vector<std::string>();
  }

  bool describe(Dataset& dataset) const override {
    dataset.classes = inner_.classes;
    dataset.ignored += inner_.ignored;
    dataset.labels_are_listed = inner_.labels_are_listed;
    dataset.yolo = inner_.yolo;
    dataset.class_folders = inner_.class_folders;
    dataset.has_stored_classes = inner_.has_stored_classes;
    dataset.move_boxes = inner_.move_boxes;
    dataset.has_box_files = inner_.has_box_files;
    dataset.kept_files = inner_.kept_files;
    dataset.suited_shuffle_buffer = suited_shuffle_buffer_;
    return true;
  }

 private:
  struct Sample {
    ArchiveStore::Found place;
    std::uint32_t file;  // Its unit in the inner reader.
  };

  std::vector<std::string> read_directories(std::vector<std::string>& damage,
                                            std::vector<std::string>& notes) {
    std::vector<std::optional<std::pair<ShardBytes, Directory>>> found(shards_.size());
    parallel_for(found.size(), waiting_threads(), [&](std::size_t i) {
      const ShardBytes file(options_.store, shards_.path(i));
      try {
        found[i].emplace(file, Directory(file));
      } catch (const Damage& why) {
        damage[i] = file.explain(why);
      }
    });
    std::vector<std::string> roots;
    std::size_t hidden = 0;
    for (std::uint32_t i = 0; i < found.size(); ++i) {
      auto& entry = found[i];
      if (!entry) continue;
      auto& [file, directory] = *entry;
      const auto is_encrypted = [](const Member& member) { return member.is_encrypted; };
      if (std::any_of(directory.members.begin(), directory.members.end(), is_encrypted))
        throw UsageError(file.path() + ": it is encrypted: unpack it with its password first");
      hidden += archives_->add(i, file, std::move(directory));
      roots.push_back(file.path());
    }
    if (hidden > 0)
      notes.push_back(fmt::format(
          "{} members were left out, since a later one in the archive has the same name.", hidden));
    return roots;
  }

  void add_samples() {
    std::vector<std::string> missing;
    for (std::uint32_t file = 0; file < files_->units().size(); ++file) {
      if (const auto place = archives_->find(files_->path(file))) {
        samples_.push_back({*place, file});
      } else {
        missing.push_back(files_->key(file, {}));
      }
    }
    std::stable_sort(samples_.begin(), samples_.end(), [](const Sample& a, const Sample& b) {
      return std::pair(a.place.archive, a.place.member->offset) <
             std::pair(b.place.archive, b.place.member->offset);
    });
    std::vector<std::int64_t> labels;
    std::vector<Record> records;
    for (const auto& [place, file] : samples_) {
      add_record(place.archive, place.member->offset, archives_->bytes_to_read(*place.member));
      files_->unpack(file, {}, records);
      labels.push_back(std::exchange(records, {})[0].label);
    }
    suited_shuffle_buffer_ = suited_shuffle_buffer(labels, units_);
    for (const std::string& name : missing)
      add_bad_record(0,
                     Record::bad({}, quoted_name(name) + " is listed, but the archive lacks it"));
  }

  Record parse_record(std::size_t number, Bytes bytes) const override {
    const Sample& sample = samples_[number];
    try {
      HeldBytes content = archives_->content_of(*sample.place.member, bytes);
      std::vector<Record> records;
      files_->unpack(sample.file, content.bytes, records);
      records[0].owner = std::move(content.owner);
      if (auto& defect = records[0].defect; defect && defect->read_error == EBADMSG)
        defect->read_error = 0;  // It will not pass.
      return std::move(records[0]);
    } catch (const Damage& damage) {
      return Record::bad({}, damage.what());
    }
  }

  std::shared_ptr<ArchiveStore> archives_;
  Dataset inner_;
  std::shared_ptr<const Reader> files_;  // The inner reader, or its twin with fields.
  std::vector<Sample> samples_;
  std::size_t suited_shuffle_buffer_ = 0;
};

}  // namespace
}  // namespace zip

Format zip_format() {
  const auto open = [](FileTable shards, const ShardOptions& options,
                       std::vector<std::string>& notes) {
    return std::make_shared<zip::ArchiveReader>(std::move(shards), options, notes);
  };
  return {.name = "zip",
          .title = "zip",
          .name_marks = {".zip"},
          .recognise = [](Bytes head) { return as_text(head).starts_with("PK\3\4"); },
          .open = open,
          .is_archive = true,
          .gives_way = true};
}

}  // namespace feedbench

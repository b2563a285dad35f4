#include <fmt/format.h>

#include <numeric>
#include <set>
#include <unordered_set>

#include "feedbench/core/image_format.h"
#include "feedbench/core/text.h"
#include "feedbench/readers/dataset.h"
#include "feedbench/readers/range_reader.h"
#include "feedbench/readers/scan.h"
#include "readers/formats/built_in.h"
#include "readers/formats/label_list.h"
#include "readers/formats/lmdb/key_kinds.h"
#include "readers/formats/lmdb/value.h"
#include "readers/label_names.h"

namespace feedbench {
namespace lmdb {
namespace {

// The order of the keys is kept if it reads the file in stretches of this size, or if the file is
// too small for that to matter.
constexpr std::uint64_t kShortestStretchBytes = 256 << 10;
constexpr std::uint64_t kSmallFileBytes = 8 << 20;
constexpr std::uint64_t kNearBytes = 64 << 10;

struct Database {
  Database(const ShardBytes& bytes, const ShardOptions& options)
      : file(bytes), entries(file), kinds(entries, file, options) {}

  std::uint32_t entry_of(std::size_t sample) const { return kinds.samples[sample]; }
  Entries::Place place_of(std::size_t sample) const { return entries.places[entry_of(sample)]; }

  std::string_view label_text(std::size_t sample) const {
    const std::uint32_t entry =
        kinds.label ? kinds.fields[*kinds.label].entries[sample] : KeyKinds::kNoEntry;
    return entry == KeyKinds::kNoEntry ? "" : entries.texts[entry];
  }

  bool is_scattered() const {
    std::uint64_t bytes = 0;
    std::uint64_t jumps = 0;
    for (std::size_t i = 1; i < kinds.samples.size(); ++i) {
      const auto [low, high] =
          std::minmax({place_of(i - 1).offset + place_of(i - 1).size, place_of(i).offset});
      jumps += high - low > kNearBytes ? 1 : 0;
      bytes += place_of(i).size;
    }
    return bytes > kSmallFileBytes && jumps * kShortestStretchBytes > bytes;
  }

  ShardBytes file;
  Entries entries;
  KeyKinds kinds;
};

// What a reader shares with its twin that has fields.
struct DatabaseSet {
  struct Sample {
    const Database* database;
    std::uint32_t number;  // Among its KeyKinds::samples.
  };

  std::vector<std::unique_ptr<Database>> databases;
  std::vector<Sample> samples;
  LabelList labels;  // Empty if there are none under keys of their own.
  std::vector<std::string> classes;
  bool labels_are_numbers = false;  // They then say all that their texts do, which "007" does not.
};

class DatabaseReader final : public RangeReader {
 public:
  DatabaseReader(FileTable shards, const ShardOptions& options, std::vector<std::string>& notes)
      : RangeReader(std::move(shards), options) {
    std::set<std::string> file_notes;
    for (std::uint32_t file = 0; file < shards_.size(); ++file) {
      const ShardBytes bytes(options_.store, shards_.path(file));
      try {
        add_database(file,
                     *set_->databases.emplace_back(std::make_unique<Database>(bytes, options_)),
                     file_notes);
      } catch (const Damage& damage) {
        add_damage(file, bytes.explain(damage));
      }
    }
    notes.insert(notes.end(), file_notes.begin(), file_notes.end());
    take_labels(notes);
  }

  std::string key(std::size_t unit, std::optional<std::uint64_t> offset) const override {
    const auto number = record_at(unit, offset);
    return number ? fmt::format("{}:{}", shards_.key(units_[unit].file), stored_key(*number))
                  : ShardReader::key(unit, offset);
  }

  void locate(std::size_t unit, Problem& problem) const override {
    if (const auto number = record_at(unit, problem.offset))
      problem.reason = fmt::format("key {}: {}", quoted_name(stored_key(*number)), problem.reason);
  }

  std::unique_ptr<const Reader> with_fields(const FieldChoice& wanted) const override {
    auto twin = std::make_unique<DatabaseReader>(*this);
    twin->options_.fields = wanted;
    return twin;
  }

  std::optional<std::vector<std::string>> fields_of_bytes() const override {
    std::vector<std::string> names;
    for (const auto& database : set_->databases) {
      const KeyKinds& kinds = database->kinds;
      for (std::size_t i = 0; i < kinds.fields.size(); ++i) {
        if (i != kinds.label || set_->labels.labels().empty())
          names.push_back(kinds.fields[i].name);
      }
    }
    return names;
  }

  bool describe(Dataset& dataset) const override {
    for (const auto& database : set_->databases) dataset.ignored += database->kinds.ignored;
    if (set_->labels.labels().empty()) {
      if (starts_sorted_by_label()) dataset.suited_shuffle_buffer = mixing_buffer(units_);
      return false;
    }
    dataset.classes = set_->classes;
    dataset.labels_are_listed = true;
    dataset.suited_shuffle_buffer = suited_shuffle_buffer(set_->labels.labels(), units_);
    return true;
  }

 private:
  std::string_view stored_key(std::size_t number) const {
    const auto [database, sample] = set_->samples[number];
    return database->entries.keys[database->entry_of(sample)];
  }

  // A Datum's label shows only when it is read.
  bool starts_sorted_by_label() const {
    constexpr std::size_t kShortestMeanRun = 4;
    if (units_.empty()) return false;
    std::vector<std::int64_t> labels;
    scan_unit(*this, *options_.store, 0,
              [&](std::span<const Record> records, std::uint64_t /*bytes*/) {
                for (const Record& record : records) labels.push_back(record.label);
                return false;
              });
    const auto runs =
        static_cast<std::size_t>(std::unique(labels.begin(), labels.end()) - labels.begin());
    return runs > 0 && kShortestMeanRun * runs <= labels.size() && labels[0] != kNoLabel;
  }

  void add_database(std::uint32_t file, const Database& database, std::set<std::string>& notes) {
    std::vector<std::uint32_t> order(database.kinds.samples.size());
    std::iota(order.begin(), order.end(), 0U);
    if (database.is_scattered()) {
      std::sort(order.begin(), order.end(), [&](std::uint32_t a, std::uint32_t b) {
        return database.place_of(a).offset < database.place_of(b).offset;
      });
    }
    for (const std::uint32_t sample : order) {
      const auto [offset, size] = database.place_of(sample);
      add_record(file, std::min(offset, database.file.size()),
                 size > options_.limits.max_record_bytes ? 0 : size);
      set_->samples.push_back({&database, sample});
    }
    for (const std::string& damage : database.entries.damage) add_damage(file, damage);
    if (database.entries.with_duplicates > 0)
      notes.emplace("Keys with several values were left out.");
    if (const auto& kinds = database.kinds.image_kinds;
        kinds.size() > 1 && std::none_of(kinds.begin(), kinds.end(), has_image_extension) &&
        database.kinds.samples.size() > 2 * kinds.size()) {
      notes.insert(
          fmt::format("Keys like {} hold images, and each is read as a sample; {} chooses one.",
                      quoted_names(kinds), option_name("image_key", "--image-key")));
    }
  }

  void take_labels(std::vector<std::string>& notes) {
    std::unordered_set<std::string_view> texts;
    for (const auto [database, sample] : set_->samples) texts.insert(database->label_text(sample));
    const bool are_some_missing = texts.erase("") > 0;
    const bool are_numbers = std::all_of(texts.begin(), texts.end(), [](std::string_view text) {
      return parse_label(text).has_value();
    });
    if (texts.empty() || (!are_numbers && options_.label_key.empty() &&
                          are_captions(texts.size(), set_->samples.size())))
      return;
    for (const auto [database, sample] : set_->samples)
      set_->labels.add_text(database->label_text(sample));
    set_->labels_are_numbers = std::all_of(texts.begin(), texts.end(), is_plain_number);
    set_->classes = set_->labels.finish(options_.classes);
    if (!set_->classes.empty()) notes.emplace_back("Text labels are numbered in sorted order.");
    if (are_some_missing)
      notes.emplace_back("Some images have no key with a label, so theirs is -1.");
  }

  Record parse_record(std::size_t number, Bytes bytes) const override {
    const auto [database, sample] = set_->samples[number];
    if (const std::uint32_t size = database->place_of(sample).size; size != bytes.size())
      return Record::bad({}, oversize_problem(size, options_.limits));
    Record record = parse_value(bytes, options_.limits);
    if (record.defect && options_.opaque) record = {bytes};
    if (!set_->labels.labels().empty()) record.label = set_->labels.labels()[number];
    try {
      if (options_.fields) record.extras = extras_of(number, *options_.fields);
    } catch (const Damage& damage) {
      record.defect = Defect{damage.what()};
    }
    return record;
  }

  std::shared_ptr<const Extras> extras_of(std::size_t number, const FieldChoice& wanted) const {
    const auto [database, sample] = set_->samples[number];
    auto extras = std::make_shared<Extras>(Extras{std::string(stored_key(number))});
    for (std::size_t i = 0; i < database->kinds.fields.size(); ++i) {
      const KeyKinds::Field& field = database->kinds.fields[i];
      const bool is_label = i == database->kinds.label && set_->labels_are_numbers;
      if (field.entries[sample] == KeyKinds::kNoEntry ||
          !(is_label ? wanted.has_named(field.name) : wanted.takes(field.name)))
        continue;
      const auto [offset, size] = database->entries.places[field.entries[sample]];
      std::string value(database->entries.texts[field.entries[sample]]);
      if (size > options_.limits.max_record_bytes)
        throw Damage(oversize_problem(size, options_.limits));
      if (value.size() != size) value = as_text(database->file.read(offset, size).bytes);
      extras->fields.push_back({field.name, SampleField::Texts{std::move(value)}});
    }
    return extras;
  }

  std::shared_ptr<DatabaseSet> set_ = std::make_shared<DatabaseSet>();
};

}  // namespace
}  // namespace lmdb

Format lmdb_format() {
  const auto open = [](FileTable shards, const ShardOptions& options,
                       std::vector<std::string>& notes) {
    return std::make_shared<lmdb::DatabaseReader>(std::move(shards), options, notes);
  };
  return {.name = "lmdb",
          .title = "LMDB",
          .name_marks = {".mdb"},
          .recognise = lmdb::starts_as_lmdb,
          .open = open,
          .gives_way = true};
}

}  // namespace feedbench

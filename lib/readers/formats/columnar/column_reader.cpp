#include "readers/formats/columnar/column_reader.h"

#include <fmt/format.h>

#include <cmath>

#include "feedbench/core/parallel.h"
#include "feedbench/core/text.h"
#include "feedbench/readers/dataset.h"
#include "readers/classes.h"
#include "readers/formats/columnar/row_fields.h"
#include "readers/formats/label_list.h"

namespace feedbench {
namespace {

// All rows of a run are unpacked at once, at some 200 bytes each.
constexpr std::uint32_t kMostImagesInRun = 1 << 21;
// From here on, reading a run whole shows in the memory, the shuffle and the first batch.
constexpr std::uint64_t kNotedRunBytes = 32 << 20;

constexpr std::size_t kLongestFolderName = 60;

// One file, and what opening it found.
struct ColumnShard {
  // Damage leaves the file without rows.
  void attempt(const std::function<void()>& step) {
    try {
      step();
    } catch (const Damage& found) {
      damage = bytes.explain(found);
      file.reset();
      images.clear();
      labels.clear();
    }
  }

  void find_rows(const ColumnChoice& choice, const Decompressor& decompressor) {
    const auto image = find_column(*file, choice.image);
    if (!image || file->columns[*image].type != ValueType::bytes ||
        file->columns[*image].list_depth > 0) {
      throw UsageError(fmt::format("{}: it lacks the column {}, which the other files have",
                                   bytes.path(), quoted_name(choice.image)));
    }
    images = file->runs(*image);
    for (const RowRun& run : images) {
      decompressor.require_within_limit(run.size);
      if (run.rows > kMostImagesInRun)
        throw Damage(fmt::format("{} rows can only be read together, which is too many", run.rows));
    }
    const auto label = find_column(*file, choice.label);
    if (choice.label.empty() || !label || file->columns[*label].list_depth > 0 ||
        file->columns[*label].type == ValueType::other)
      return;
    for (const RowRun& run : file->runs(*label)) labels.push_back(read_run(bytes, run));
  }

  ShardBytes bytes;
  std::unique_ptr<ColumnFile> file;
  std::string damage;
  std::vector<RowRun> images;
  std::vector<Cells> labels;               // Until they are numbered.
  std::optional<std::size_t> first_label;  // In the LabelList.
  std::unique_ptr<RowFields> fields;
};

void add_label_of_row(const Cells& cells, std::size_t row, LabelList& labels) {
  const std::size_t at = cells.begin_of(row);
  if (cells.is_null(row)) return labels.add(kNoLabel);
  if (!cells.blobs.empty()) return labels.add_text(trim(as_text(cells.blobs[at])));
  if (!cells.integers.empty()) return labels.add(cells.integers[at]);
  const double real = cells.reals[at];
  labels.add(real == std::round(real) && std::abs(real) < 1e15 ? std::llround(real) : kNoLabel);
}

// What a reader shares with its twin that has fields.
struct ColumnSet {
  ColumnChoice choice;
  std::vector<std::unique_ptr<ColumnShard>> shards;
  std::vector<const RowRun*> runs;  // By unit; null for damage.
  LabelList labels;
  std::vector<std::string> classes;
};

class ColumnReader final : public ShardReader {
 public:
  ColumnReader(OpenColumnFile open, FileTable shards, const ShardOptions& options,
               std::vector<std::string>& notes)
      : ShardReader(std::move(shards), options) {
    const Decompressor decompressor(options_.limits);
    auto& all = set_->shards;
    all.resize(shards_.size());
    parallel_for(all.size(), waiting_threads(), [&](std::size_t i) {
      all[i] = std::make_unique<ColumnShard>(ColumnShard{{options_.store, shards_.path(i)}});
      ColumnShard& shard = *all[i];
      shard.attempt([&] { shard.file = open(shard.bytes, decompressor); });
      if (shard.file) shard.damage = shard.file->damage;
      if (shard.file && shard.file->rows == 0) shard.file.reset();
    });
    for (std::size_t i = 0; i < all.size() && set_->choice.image.empty(); ++i) {
      ColumnShard& shard = *all[i];
      if (shard.file)
        shard.attempt([&] { set_->choice = choose_columns(*shard.file, shard.bytes, options_); });
    }
    // The files of one split declare the same.
    if (options_.only_classes && all[0]->file && !declared_classes(*all[0]).empty()) all.resize(1);
    parallel_for(all.size(), waiting_threads(), [&](std::size_t i) {
      if (all[i]->file) all[i]->attempt([&] { all[i]->find_rows(set_->choice, decompressor); });
    });
    for (std::size_t i = 0; i < all.size(); ++i) add_shard(i);
    notes.insert(notes.end(), set_->choice.notes.begin(), set_->choice.notes.end());
    name_classes(notes);
    note_labels_and_runs(notes);
  }

  void unpack(std::size_t unit, Bytes bytes, std::vector<Record>& records) const override {
    const std::size_t first = records.size();
    const RowRun& run = *set_->runs[unit];
    records.resize(first + run.rows);
    const std::span<Record> rows = std::span(records).subspan(first);
    try {
      if (bytes.size() < run.size) throw Damage("the file ends before this row does");
      fill(*set_->shards[units_[unit].file], run, bytes, rows);
    } catch (const Damage& damage) {
      std::fill(rows.begin(), rows.end(), Record::lost(damage.what()));
    }
    for (std::size_t row = 0; row < rows.size(); ++row) rows[row].offset = run.first_row + row;
  }

  std::unique_ptr<const Reader> with_fields(const FieldChoice& wanted) const override {
    auto twin = std::make_unique<ColumnReader>(*this);
    twin->options_.fields = wanted;
    return twin;
  }

  std::optional<std::vector<std::string>> fields_of_bytes() const override {
    return set_->choice.other_blobs;
  }

  // In a folder for its class, whose number in front keeps the classes in their order.
  std::string file_name(std::size_t unit, std::optional<std::uint64_t> row) const override {
    const std::optional<std::size_t> first = set_->shards[units_[unit].file]->first_label;
    const std::int64_t label = first && row ? set_->labels.labels()[*first + *row] : kNoLabel;
    if (label < 0 || label >= std::ssize(set_->classes)) return "";
    std::string name = printable(set_->classes[label].substr(0, kLongestFolderName));
    std::replace(name.begin(), name.end(), '/', '_');
    return fmt::format("{:0{}}_{}/{}-{}.jpg", label,
                       std::to_string(set_->classes.size() - 1).size(), name, units_[unit].file,
                       row.value_or(0));
  }

  void locate(std::size_t unit, Problem& problem) const override {
    if (!problem.offset) return;
    problem.reason = fmt::format("row {}: {}", *problem.offset, problem.reason);
    problem.offset = units_[unit].offset;
  }

  bool describe(Dataset& dataset) const override {
    dataset.classes = set_->classes;
    dataset.labels_are_listed = true;
    dataset.suited_shuffle_buffer = suited_shuffle_buffer(set_->labels.labels(), units_);
    return true;
  }

 private:
  void add_shard(std::size_t file) {
    ColumnShard& shard = *set_->shards[file];
    for (const RowRun& run : shard.images) {
      units_.push_back(
          {Unit::Kind::range, static_cast<std::uint32_t>(file), run.rows, run.offset, run.size});
      set_->runs.push_back(&run);
    }
    if (!shard.damage.empty()) {
      add_gap_unit(file, {.reason = shard.damage});
      set_->runs.push_back(nullptr);
    }
    if (!shard.labels.empty()) shard.first_label = set_->labels.labels().size();
    for (const Cells& cells : std::exchange(shard.labels, {})) {
      for (std::size_t row = 0; row < cells.row_ends.size(); ++row)
        add_label_of_row(cells, row, set_->labels);
    }
    if (shard.file)
      shard.fields = std::make_unique<RowFields>(*shard.file, shard.bytes, set_->choice);
  }

  void name_classes(std::vector<std::string>& notes) {
    set_->classes = set_->labels.finish(options_.classes);
    set_->choice.has_named_classes = !set_->classes.empty();
    if (!set_->classes.empty()) return notes.push_back("Text labels are numbered in sorted order.");
    // Files that were written apart may each have numbered their own classes.
    std::map<std::string, std::vector<std::string>> declared;  // By the text that declares them.
    std::vector<std::vector<std::string>> lists;
    for (const auto& shard : set_->shards) {
      if (!shard->first_label || declared.contains(shard->file->features)) continue;
      lists.push_back(declared[shard->file->features] = declared_classes(*shard));
    }
    std::erase(lists, std::vector<std::string>());
    if (lists.empty()) return;
    const ClassList classes(options_.classes.empty() ? united_classes(lists) : options_.classes);
    set_->classes = classes.names();
    for (const auto& shard : set_->shards) {
      if (!shard->first_label) continue;
      set_->labels.renumber(*shard->first_label, *shard->first_label + shard->file->rows,
                            classes.labels_of(declared[shard->file->features]));
    }
  }

  std::vector<std::string> declared_classes(const ColumnShard& shard) const {
    return DeclaredFeatures(shard.file->features).classes[set_->choice.label];
  }

  void note_labels_and_runs(std::vector<std::string>& notes) const {
    std::uint64_t rows = 0;
    std::uint64_t largest = 0;
    for (const RowRun* run : set_->runs) {
      if (run != nullptr) rows += run->rows, largest = std::max(largest, run->size);
    }
    const std::vector<std::int64_t>& labels = set_->labels.labels();
    const std::uint64_t unlabelled =
        rows - labels.size() + std::count(labels.begin(), labels.end(), kNoLabel);
    if (unlabelled > 0 && !set_->choice.label.empty())
      notes.push_back(
          fmt::format("{} rows have no class for a label, so theirs is -1.", unlabelled));
    if (largest >= kNotedRunBytes) {
      notes.push_back(fmt::format(
          "The images lie in blocks of up to {}, which are read and shuffled whole. Writing the "
          "files with groups of about 100 rows, or 'feedbench prepare', gives smaller ones.",
          format_bytes(static_cast<double>(largest))));
    }
  }

  void fill(const ColumnShard& shard, const RowRun& run, Bytes bytes,
            std::span<Record> records) const {
    Cells cells = run.decode(bytes);
    const auto owners = std::make_shared<decltype(cells.owners)>(std::move(cells.owners));
    std::vector<Extras> extras;
    if (options_.fields) extras = shard.fields->read(run.first_row, run.rows, *options_.fields);
    for (std::size_t row = 0; row < run.rows; ++row) {
      Record& record = records[row];
      if (!cells.is_null(row)) record.image = cells.blobs[cells.begin_of(row)];
      if (record.image.empty()) {
        record.defect =
            Defect{set_->choice.key.empty()
                       ? "it holds no image"
                       : "it holds no image, or only the path of one: save the set with its "
                         "images embedded, as save_to_disk does"};
      } else if (record.image.size() > options_.limits.max_record_bytes) {
        record.defect = Defect{oversize_problem(record.image.size(), options_.limits)};
      } else if (std::less()(record.image.data(), bytes.data()) ||
                 !std::less()(record.image.data(), bytes.data() + bytes.size())) {
        record.owner = owners;
      }
      if (shard.first_label)
        record.label = set_->labels.labels()[*shard.first_label + run.first_row + row];
      if (!extras.empty()) record.extras = std::make_shared<Extras>(std::move(extras[row]));
    }
  }

  std::shared_ptr<ColumnSet> set_ = std::make_shared<ColumnSet>();
};

}  // namespace

std::shared_ptr<const Reader> open_column_files(OpenColumnFile open, FileTable shards,
                                                const ShardOptions& options,
                                                std::vector<std::string>& notes) {
  return std::make_shared<ColumnReader>(open, std::move(shards), options, notes);
}

}  // namespace feedbench

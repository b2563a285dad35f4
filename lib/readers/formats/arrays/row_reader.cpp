#include <fmt/format.h>
#include <utf8proc.h>

#include <algorithm>

#include "feedbench/core/parallel.h"
#include "feedbench/core/text.h"
#include "feedbench/readers/masks.h"
#include "readers/formats/arrays/array_reader.h"
#include "readers/formats/label_list.h"

namespace feedbench::arrays {
namespace {

// Never just over 1 MiB, as with a RangeReader.
constexpr std::uint64_t kUnitBytes = (1 << 20) - 8192;
constexpr std::uint64_t kMostRowsJoined = 4096;
// All rows of a unit are unpacked at once, at some 200 bytes each.
constexpr std::uint64_t kMostRowsInBlock = 1 << 21;
// A unit grows up to this, so that a block of masks is not inflated for each of many.
constexpr std::uint64_t kLargestGrownUnitBytes = 64 << 20;
constexpr std::uint64_t kLargestFieldInMemory = 1 << 20;

// An array whose rows are found.
struct Column {
  std::string name;
  std::uint32_t file = 0;
  std::shared_ptr<const ArrayShape> row;
  StoragePointer storage;
};

// One array of samples, with what belongs to them.
struct Part {
  std::size_t group = 0;
  std::uint64_t rows = 0;
  std::vector<Column> columns;  // The samples, then any masks, then fields.
  bool has_masks = false;
  bool is_one_of_several = false;  // In its file.
  std::optional<std::size_t> first_label;
};

struct OpenedGroup {
  std::vector<Part> parts;
  std::vector<HeldArray> labels;  // For each part.
  std::string damage;
};

std::string text_in(ElementType type, Bytes value) {
  std::string text(as_text(value));
  if (type.kind == ElementType::Kind::unicode) {
    text.clear();
    for (std::size_t at = 0; at < value.size(); at += 4) {
      std::array<std::uint8_t, 4> letter{};
      text += as_text(Bytes(letter).first(
          utf8proc_encode_char(number_at<std::int32_t>(value, at), letter.data())));
    }
  }
  return std::string(trim(std::string_view(text).substr(0, text.find('\0'))));
}

// False unless they are text or whole numbers.
bool add_labels(const HeldArray& array, LabelList& labels) {
  const ElementType type = array.shape->type;
  for (std::size_t at = 0; type.is_text() && at < array.values.size(); at += type.size_bytes)
    labels.add_text(text_in(type, array.values.subspan(at, type.size_bytes)));
  const auto numbers = whole_numbers_in(type, array.values);
  for (const std::int64_t number : numbers.value_or(std::vector<std::int64_t>()))
    labels.add(number);
  return type.is_text() || numbers;
}

class RowReader final : public ArrayReader {
 public:
  RowReader(std::shared_ptr<const ArrayFiles> files, const ArrayChoice& first,
            std::vector<std::string>& notes)
      : ArrayReader(std::move(files), first), rank_(first.sample->shape.sides.size()) {
    std::vector<OpenedGroup> opened(files_->groups.size());
    parallel_for(
        opened.size(), waiting_threads(),
        [&](std::size_t group, const std::stop_token&) { opened[group] = open_group(group); },
        options_.on_wait);
    LabelList labels;
    std::vector<std::string> left_out;
    for (std::size_t group = 0; group < opened.size(); ++group) {
      auto& [parts, part_labels, damage] = opened[group];
      const std::uint32_t file = files_->main_file_of(files_->groups[group]);
      if (parts.empty() && damage.empty()) left_out.push_back(shards_.key(file));
      for (std::size_t i = 0; i < parts.size(); ++i) {
        const std::size_t before = labels.labels().size();
        if (part_labels[i].shape && add_labels(part_labels[i], labels))
          parts[i].first_label = before;
        add_part(std::move(parts[i]));
      }
      if (!damage.empty()) add_damage(file, damage);
    }
    classes_ = labels.finish(options_.classes);
    labels_ = std::make_shared<std::vector<std::int64_t>>(labels.labels());
    std::uint64_t rows = 0;
    for (const Part& part : parts_) rows += part.rows;
    facts_.mean_stored_bytes = ratio(stored_bytes_, rows);
    if (!left_out.empty())
      notes.push_back(fmt::format("{} were left out: their arrays have another number of axes.",
                                  quoted_names(left_out)));
    if (labels_are_listed_ && labels_->size() < rows)
      notes.push_back(
          fmt::format("{} samples have no whole number for a label, so theirs is -1. The field {} "
                      "gives its values.",
                      rows - labels_->size(), quoted_name(facts_.label_name)));
    if (!classes_.empty()) notes.emplace_back("Text labels are numbered in sorted order.");
  }

  std::string key(std::size_t unit, std::optional<std::uint64_t> row) const override {
    if (gap_of(unit) != nullptr || !part_of(unit).is_one_of_several)
      return ShardReader::key(unit, row);
    return fmt::format("{}/{}:{}", shards_.key(units_[unit].file), part_of(unit).columns[0].name,
                       row.value_or(0));
  }

  std::vector<Read> reads_of(std::size_t unit) const override {
    std::vector<Read> reads;
    if (gap_of(unit) != nullptr) return reads;
    for (const Column* column : wanted_columns(part_of(unit))) {
      for (const ByteRange& range : column->storage->ranges_of(places_[unit].rows))
        reads.push_back(
            {.path = shards_.path(column->file), .offset = range.offset, .size = range.size});
    }
    if (reads.empty()) reads.push_back({.path = path(unit), .size = 0});
    return reads;
  }

  void unpack_reads(std::size_t unit, std::span<const Read> reads,
                    std::vector<Record>& records) const override {
    const Rows rows = places_[unit].rows;
    records.resize(records.size() + rows.count);
    const std::span<Record> added = std::span(records).last(rows.count);
    try {
      fill(part_of(unit), rows, reads, added);
    } catch (const Damage& damage) {
      const auto failed = std::ranges::find_if(reads, &Read::error);
      std::ranges::fill(
          added,
          Record{.defect = Defect{damage.what(), failed != reads.end() ? failed->error : 0, true}});
    }
    for (std::uint64_t row = 0; row < rows.count; ++row) added[row].offset = rows.first + row;
  }

  void locate(std::size_t /*unit*/, Problem& problem) const override {
    if (const auto row = std::exchange(problem.offset, std::nullopt);
        row && problem.read_error == 0)
      problem.reason = fmt::format("row {}: {}", *row, problem.reason);
  }

  std::unique_ptr<const Reader> with_fields(const FieldChoice& wanted) const override {
    auto twin = std::make_unique<RowReader>(*this);
    twin->options_.fields = wanted;
    if (wanted.names != mask_fields() || wanted.names.empty())
      parallel_for(parts_.size(), waiting_threads(),
                   [&](std::size_t i) { twin->find_fields(twin->parts_[i]); });
    return twin;
  }

  bool describe(Dataset& dataset) const override {
    dataset.suited_shuffle_buffer = suited_shuffle_buffer(*labels_, units_);
    return ArrayReader::describe(dataset);
  }

 private:
  struct Place {
    std::size_t part = 0;
    Rows rows;
  };

  const Part& part_of(std::size_t unit) const { return parts_[places_[unit].part]; }

  std::vector<ArrayChoice> choices_in(const std::vector<StoredArray>& found) const {
    return choose_arrays(found, options_, {true, facts_.name});
  }

  Column column_of(const StoredArray& array, bool may_be_read_now) const {
    StoragePointer storage = array.locate(true);
    if (may_be_read_now && array.shape.size_bytes() <= kLargestFieldInMemory)
      storage = storage_in_memory(read_all(files_->bytes_of(array.file), *storage, array.shape),
                                  array.shape);
    return {array.name, array.file, std::make_shared<ArrayShape>(array.shape.row()),
            std::move(storage)};
  }

  OpenedGroup open_group(std::size_t group) const {
    OpenedGroup opened;
    try {
      const std::vector<StoredArray> found = files_->arrays_of(files_->groups[group]);
      const std::vector<ArrayChoice> choices = choices_in(found);
      for (const ArrayChoice& choice : choices) {
        if (choice.sample->shape.sides.size() != rank_) continue;
        Part part{
            group, choice.sample->shape.rows(), {}, choice.mask != nullptr, choices.size() > 1};
        part.columns.push_back(column_of(*choice.sample, false));
        if (part.has_masks) part.columns.push_back(column_of(*choice.mask, false));
        for (const Column& column : part.columns) require_small_blocks(column, part.rows);
        opened.labels.push_back(choice.label != nullptr ? values_of(*choice.label) : HeldArray());
        opened.parts.push_back(std::move(part));
      }
    } catch (const Damage& damage) {
      opened.damage = damage.what();
    }
    return opened;
  }

  HeldArray values_of(const StoredArray& array) const {
    files_->context.decompressor.require_within_limit(array.shape.size_bytes());
    const HeldBytes values =
        read_all(files_->bytes_of(array.file), *array.locate(true), array.shape);
    return {std::make_shared<ArrayShape>(array.shape), values.bytes, values.owner};
  }

  void require_small_blocks(const Column& column, std::uint64_t rows) const {
    const std::uint64_t together = std::min(column.storage->end_of_block(0), rows);
    if (together > kMostRowsInBlock)
      throw Damage(fmt::format("{} rows can only be read together, which is too many", together));
    files_->context.decompressor.require_within_limit(
        ArrayShape{{}, {together, column.row->size_bytes()}}.size_bytes());
  }

  void find_fields(Part& part) const {
    try {
      const std::vector<StoredArray> found = files_->arrays_of(files_->groups[part.group]);
      for (const ArrayChoice& choice : choices_in(found)) {
        if (choice.sample->name != part.columns[0].name || choice.sample->shape.rows() != part.rows)
          continue;
        for (const StoredArray* array : choice.fields) {
          if (wants_field(array->name)) part.columns.push_back(column_of(*array, true));
        }
        // What is no class is still the sample's.
        if (choice.label != nullptr && wants_field(choice.label->name) &&
            (!part.first_label || !options_.fields.value_or(FieldChoice()).names.empty()))
          part.columns.push_back(column_of(*choice.label, true));
      }
    } catch (const Damage& damage) {
      throw Error(shards_.path(part.columns[0].file) + ": " + damage.what());
    }
  }

  void add_damage(std::uint32_t file, const std::string& reason) {
    add_gap_unit(file, {.reason = reason});
    places_.emplace_back();
  }

  void add_part(Part part) {
    const Column& samples = part.columns[0];
    const Storage& storage = *samples.storage;
    const std::span<const Column> usual =
        std::span(part.columns).first(options_.may_need(kMaskField) ? part.columns.size() : 1);
    std::uint64_t row_bytes = 0;
    for (const Column& column : usual) row_bytes += column.row->size_bytes();
    std::uint64_t most_rows = std::min(kUnitBytes / samples.row->size_bytes(), kMostRowsJoined);
    if (usual.size() > 1)
      most_rows = std::max(most_rows, std::min(usual[1].storage->end_of_block(0),
                                               kLargestGrownUnitBytes / row_bytes));
    const auto end_of_block = [&](std::uint64_t row) {
      return std::min(storage.end_of_block(row), part.rows);
    };
    for (std::uint64_t first = 0, end = 0; first < part.rows; first = end) {
      for (end = end_of_block(first); end < part.rows && end_of_block(end) - first <= most_rows;)
        end = end_of_block(end);
      const Rows rows{first, end - first};
      std::uint64_t stored = 0;
      for (const Column& column : usual) {
        for (const ByteRange& range : column.storage->ranges_of(rows)) stored += range.size;
      }
      stored_bytes_ += stored;
      // Its size is what it takes in memory, which the loader bounds.
      units_.push_back({Unit::Kind::range, samples.file, static_cast<std::uint32_t>(rows.count),
                        first, std::max(stored, rows.count * row_bytes)});
      places_.push_back({parts_.size(), rows});
    }
    note_sample(*samples.row);
    facts_.samples_in_block =
        std::max(facts_.samples_in_block, std::min(storage.rows_in_chunk(), part.rows));
    parts_.push_back(std::move(part));
  }

  std::vector<const Column*> wanted_columns(const Part& part) const {
    std::vector<const Column*> columns;
    for (const Column& column : part.columns) {
      if (columns.empty() || !is_mask(part, column) || wants_mask()) columns.push_back(&column);
    }
    return columns;
  }

  static bool is_mask(const Part& part, const Column& column) {
    return part.has_masks && &column == &part.columns[1];
  }

  // Takes the column's reads off the front of `reads`.
  static HeldBytes take_values(const Column& column, Rows rows, std::span<const Read>& reads) {
    std::vector<Bytes> fetched;
    for (const ByteRange& range : column.storage->ranges_of(rows)) {
      const Read& read = reads.front();
      if (read.error != 0)
        throw Damage(
            fmt::format("cannot read {}: {}", quoted_name(read.path), errno_text(read.error)));
      if (read.buffer->size() < range.size) throw Damage("the file ends before this row does");
      fetched.push_back(read.buffer->bytes());
      reads = reads.subspan(1);
    }
    return column.storage->values_of(rows, fetched);
  }

  void fill(const Part& part, Rows rows, std::span<const Read> reads,
            std::span<Record> records) const {
    std::vector<Extras> extras(options_.fields ? rows.count : 0);
    for (const Column* column : wanted_columns(part)) {
      const HeldBytes values = take_values(*column, rows, reads);
      const std::uint64_t row_bytes = column->row->size_bytes();
      for (std::uint64_t row = 0; row < rows.count; ++row) {
        const Bytes bytes = values.bytes.subspan(row * row_bytes, row_bytes);
        if (column != part.columns.data()) {
          add_field(column->name, is_mask(part, *column), *column->row, bytes, extras[row]);
          continue;
        }
        records[row] = {.image = bytes,
                        .coding = Record::Array{column->row, facts_.are_images},
                        .owner = values.owner};
        if (part.first_label) records[row].label = (*labels_)[*part.first_label + rows.first + row];
      }
    }
    for (std::size_t row = 0; row < extras.size(); ++row)
      records[row].extras = std::make_shared<Extras>(std::move(extras[row]));
  }

  std::size_t rank_;
  std::vector<Part> parts_;
  std::vector<Place> places_;  // By unit.
  std::shared_ptr<const std::vector<std::int64_t>> labels_;
  std::uint64_t stored_bytes_ = 0;
};

}  // namespace

std::shared_ptr<const Reader> open_rows(std::shared_ptr<const ArrayFiles> files,
                                        const ArrayChoice& first, std::vector<std::string>& notes) {
  return std::make_shared<RowReader>(std::move(files), first, notes);
}

}  // namespace feedbench::arrays

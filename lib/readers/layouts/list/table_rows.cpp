#include "readers/layouts/list/table_rows.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <set>

#include "feedbench/core/image_format.h"
#include "feedbench/core/random.h"
#include "feedbench/core/text.h"
#include "feedbench/readers/boxes.h"
#include "readers/folder_walk.h"

namespace feedbench {

// Of the files from `first_file` on.
struct TableRows::Cells {
  void add_to(std::size_t file, const FieldChoice& wanted, Bytes /*image*/, Extras& extras) const {
    if (file < first_file || (file - first_file) * names.size() >= texts.size()) return;
    for (std::size_t i = 0; i < names.size(); ++i) {
      if (!(i < others ? wanted.takes(names[i]) : wanted.has_named(names[i]))) continue;
      const std::string_view text = texts[(file - first_file) * names.size() + i];
      extras.fields.push_back({names[i], SampleField::Texts{std::string(text)}, true});
    }
  }

  std::size_t first_file = 0;
  std::vector<std::string> names;
  std::size_t others = 0;  // The image's and the label's columns follow these.
  NameList texts;
};

namespace {

// One row for an image, with a line for each box in the cells in which its rows differ.
CsvRow joined_row(const std::vector<CsvRow>& rows, std::size_t width) {
  CsvRow joined;
  for (std::size_t column = 0; column < width; ++column) {
    std::vector<std::string_view> cells;
    for (const CsvRow& row : rows) cells.emplace_back(cell_of(row, column));
    if (std::count(cells.begin(), cells.end(), cells[0]) == std::ssize(cells)) cells.resize(1);
    joined.push_back(fmt::format("{}", fmt::join(cells, "\n")));
  }
  return joined;
}

}  // namespace

TableRows::TableRows(const TableHead& head, const TableColumns& columns, const ImagePlace& place,
                     Findings& findings)
    : head_(head),
      columns_(columns),
      place_(place),
      findings_(findings),
      images_(place, findings),
      kept_(columns.others) {
  kept_.push_back(columns.image);
  if (columns.label && std::count(kept_.begin(), kept_.end(), *columns.label) == 0)
    kept_.push_back(*columns.label);
  if (columns.boxes)
    kept_.insert(kept_.end(), columns.boxes->numbers.begin(), columns.boxes->numbers.end());
  cells_ = std::make_shared<Cells>(
      Cells{findings.images.size(), head.names_of(kept_), columns.others.size()});
}

void TableRows::add(const CsvRow& row) {
  const auto [number, is_new] =
      image_numbers_.try_emplace(hash_text(0, row[columns_.image]), image_numbers_.size());
  if (columns_.boxes) {
    rows_by_image_.resize(image_numbers_.size());
    rows_by_image_[number->second].push_back(row);
  } else {
    repeats_ += is_new ? 0 : 1;
    add_sample(row, label_of(row));
  }
}

void TableRows::finish() {
  if (columns_.boxes) add_images_with_boxes();
  if (unread_labels_ > 0)
    findings_.note(
        fmt::format("{} rows have no whole number for a label, so theirs is -1.", unread_labels_));
  images_.finish();
  std::vector<std::string>& known = findings_.dataset.columns;
  const std::set<std::string> before(known.begin(), known.end());
  std::copy_if(cells_->names.begin(), cells_->names.begin() + std::ssize(columns_.others),
               std::back_inserter(known),
               [&](const std::string& name) { return !before.contains(name); });
  findings_.columns.emplace_back(std::bind_front(&Cells::add_to, cells_));
}

std::int64_t TableRows::label_of(const CsvRow& row) {
  if (!columns_.label) return kNoLabel;
  const std::string& cell = cell_of(row, *columns_.label);
  if (columns_.labels_are_text && !is_missing_value(cell))
    return findings_.named_labels->stand_in(cell);
  const auto label = parse_label(cell);
  unread_labels_ += label ? 0 : 1;
  return label.value_or(kNoLabel);
}

void TableRows::add_sample(const CsvRow& row, std::int64_t label) {
  images_.add(row[columns_.image], label);
  for (const std::size_t column : kept_) cells_->texts.add(cell_of(row, column));
  for (const std::size_t column : columns_.files) {
    if (!has_image_extension(cell_of(row, column))) continue;
    const std::string key = place_.key_of(row[column]);
    findings_.attached.emplace(plain_path(findings_.images.path(findings_.images.size() - 1)),
                               AttachedFile{head_.name_of(column) + "." + extension_of(key),
                                            place_.root_of(key) + key, key});
  }
}

// Where no image has two rows, each also has its row's label.
void TableRows::add_images_with_boxes() {
  const BoxColumns& columns = *columns_.boxes;
  const auto boxes = std::make_shared<TableBoxes>(
      TableBoxes{findings_.images.size(), columns.are_fractions, findings_.named_labels});
  const bool has_row_each = std::all_of(rows_by_image_.begin(), rows_by_image_.end(),
                                        [](const auto& rows) { return rows.size() == 1; });
  for (const std::vector<CsvRow>& rows : rows_by_image_) {
    const auto size_in = [&](std::optional<std::size_t> column) {
      return column ? parse_number<double>(cell_of(rows[0], *column)).value_or(0) : 0;
    };
    TableBoxes::OfImage& image = boxes->images.emplace_back(
        TableBoxes::OfImage{size_in(columns.image_width), size_in(columns.image_height)});
    for (const CsvRow& row : rows) {
      if (const auto box = columns.box_in(row))
        image.boxes.emplace_back(columns_.label ? label_of(row) : 0, *box);
    }
    add_sample(joined_row(rows, head_.width), has_row_each ? label_of(rows[0]) : kNoLabel);
  }
  findings_.columns.emplace_back(std::bind_front(&TableBoxes::add_to, boxes));
  findings_.dataset.move_boxes = move_box_field;
}

}  // namespace feedbench

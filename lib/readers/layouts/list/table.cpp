#include "readers/layouts/list/table.h"

#include <fmt/format.h>

#include <numeric>
#include <set>

#include "feedbench/core/image_format.h"
#include "feedbench/core/text.h"
#include "feedbench/readers/file_names.h"
#include "readers/label_names.h"
#include "readers/layouts/list/table_rows.h"

namespace feedbench {
namespace {

constexpr std::size_t kEntriesAsWritten = 8;

class TableLoader {
 public:
  TableLoader(const std::string& path, TableHead head, PlaceFinder& places, Findings& findings)
      : path_(path),
        head_(std::move(head)),
        places_(places),
        findings_(findings),
        options_(findings.options) {}

  bool find_images(bool may_search) {
    std::vector<std::size_t> columns = head_.image_columns();
    if (!options_.image_key.empty()) columns = {column_named_in_any_row(options_.image_key)};
    // A table often says where each image came from, beside the name of its copy.
    std::stable_partition(columns.begin(), columns.end(), [&](std::size_t column) {
      return !places_.are_addresses(head_.values(column));
    });
    std::stable_partition(columns.begin(), columns.end(), [&](std::size_t column) {
      const std::string& top = cell_of(head_.rows[0], column);
      return options_.mask_key.empty() ? !has_mask_word(top) : top != options_.mask_key;
    });
    for (const std::size_t column : columns) {
      std::vector<std::string> entries = head_.values(column);
      const auto first =
          static_cast<std::ptrdiff_t>(entries.size() - std::min(entries.size(), kEntriesAsWritten));
      auto place = places_.as_written({entries.begin() + first, entries.end()});
      if (!place && may_search) place = places_.by_search(entries);
      if (!place) continue;
      place_ = *place;
      columns_.image = column;
      take_heading();
      return true;
    }
    return false;
  }

  void choose_columns(bool guesses_label) {
    columns_.boxes = BoxColumns::of(head_, columns_.image);
    std::vector<std::size_t>& others = columns_.others;
    for (std::size_t column = 0; column < head_.width; ++column) {
      if (column != columns_.image && !head_.is_index(column) &&
          (column < head_.heading.size() ? !head_.heading[column].empty()
                                         : !head_.values(column).empty()))
        others.push_back(column);
    }
    if (columns_.boxes) {
      for (const std::size_t column : columns_.boxes->numbers) std::erase(others, column);
    }
    std::copy_if(others.begin(), others.end(), std::back_inserter(columns_.files),
                 [&](std::size_t column) { return names_files(column); });
    split_ = head_.heading.empty() ? std::nullopt : head_.find("split");
    choose_label(guesses_label);
  }

  void load(std::string_view text) {
    choose_split(text);
    TableRows rows(head_, columns_, place_, findings_);
    std::size_t without_image = 0;
    each_row(text, [&](const CsvRow& row) {
      if (split_ && !is_of_split(cell_of(row, *split_), wanted_split_)) return;
      if (is_missing_value(cell_of(row, columns_.image))) {
        ++without_image;
        return;
      }
      ragged_rows_ += row.size() > head_.width ? 1 : 0;
      rows.add(row);
    });
    findings_.ignore("heading", rows_before_data_);
    findings_.ignore("rows without an image", without_image);
    if (rows.repeats() > 0) refuse_if_boxes();
    add_notes(without_image, rows.repeats());
    rows.finish();
  }

 private:
  [[noreturn]] void throw_no_column(const std::string& key) const {
    std::vector<std::size_t> all(head_.width);
    std::iota(all.begin(), all.end(), 0);
    throw UsageError(fmt::format("{}: it has no column {}, only {}", path_, quoted_name(key),
                                 quoted_names(head_.names_of(all))));
  }

  // Titles may stand above the heading.
  std::size_t column_named_in_any_row(const std::string& key) {
    for (const CsvRow& row : head_.rows) {
      head_.heading = row;
      if (const auto column = head_.find(key)) return *column;
    }
    head_.heading = head_.rows[0];
    throw_no_column(key);
  }

  // Such as each image's mask.
  bool names_files(std::size_t column) const {
    const std::vector<std::string> cells = head_.values(column);
    return !cells.empty() && has_image_extension(cells[0]) && !place_.takes_addresses &&
           places_.exists(place_, cells[0]) &&
           place_.key_of(cells[0]) != place_.key_of(cell_of(head_.rows[0], columns_.image));
  }

  void choose_label(bool may_guess) {
    std::vector<std::size_t> candidates = columns_.others;
    for (const std::size_t column : columns_.files) std::erase(candidates, column);
    std::optional<std::size_t>& label = columns_.label;
    label = options_.label_key.empty() ? head_.label_column(candidates, may_guess)
                                       : head_.find(options_.label_key);
    if (!label && !options_.label_key.empty()) throw_no_column(options_.label_key);
    if (!label) return;
    const std::vector<std::string> cells = head_.values(*label);
    const auto numbers = std::count_if(cells.begin(), cells.end(), [](std::string cell) {
      std::replace(cell.begin(), cell.end(), ',', '.');
      return parse_label(cell) || parse_number<double>(cell);
    });
    columns_.labels_are_text = 2 * numbers < std::ssize(cells);
    std::erase(columns_.others, *label);
    // What says more than a class is still the sample's.
    if (!columns_.labels_are_text && !std::all_of(cells.begin(), cells.end(), is_plain_number))
      columns_.others.push_back(*label);
  }

  bool names_an_image(const CsvRow& row) const {
    const std::string& entry = cell_of(row, columns_.image);
    return !is_comment(row) &&
           (has_image_extension(entry) || (!entry.empty() && places_.exists(place_, entry)));
  }

  // It is the first row that has more than a title, unless that names an image.
  void take_heading() {
    head_.heading.clear();
    for (const CsvRow& row : head_.rows) {
      if (names_an_image(row)) break;
      ++rows_before_data_;
      const auto filled = std::count_if(row.begin(), row.end(),
                                        [](const std::string& cell) { return !cell.empty(); });
      if (cell_of(row, columns_.image).empty() || (filled < 2 && columns_.image == 0) ||
          row.size() + 1 < head_.width)
        continue;
      head_.heading = row;
      if (!is_comment(row)) break;
    }
    first_heading_ = head_.heading;
    if (!head_.heading.empty() && rows_before_data_ + 1 < head_.rows.size()) take_lower_heading();
    head_.rows.erase(head_.rows.begin(),
                     head_.rows.begin() + static_cast<std::ptrdiff_t>(rows_before_data_));
    std::erase_if(head_.rows,
                  [&](const CsvRow& row) { return row == first_heading_ || is_comment(row); });
    head_.make_room_for_unnamed_files(columns_.image);
  }

  // As pandas writes for columns of two levels. An id whose file is missing has a digit, as a rule.
  void take_lower_heading() {
    const CsvRow& lower = head_.rows[rows_before_data_];
    const bool has_digits = std::any_of(lower.begin(), lower.end(), [](const std::string& cell) {
      return parse_number<double>(cell).has_value();
    });
    const std::string& entry = cell_of(lower, columns_.image);
    if (names_an_image(lower) || is_comment(lower) || has_digits || lower == first_heading_ ||
        (rank_as_image_name(entry) == kUnrankedName &&
         !has_image_extension(cell_of(head_.rows[rows_before_data_ + 1], columns_.image))) ||
        entry.empty() || entry.find_first_of("0123456789") != std::string::npos)
      return;
    for (std::size_t column = 0; column < std::min(lower.size(), head_.heading.size()); ++column) {
      std::string& name = head_.heading[column];
      if (lower[column].empty()) continue;
      const bool repeats = std::count(lower.begin(), lower.end(), lower[column]) > 1;
      name.assign(repeats ? name + "." : "").append(lower[column]);
    }
    ++rows_before_data_;
  }

  bool is_comment(const CsvRow& row) const {
    return row[0].starts_with('#') && !places_.exists(place_, cell_of(row, columns_.image));
  }

  void each_row(std::string_view text, const std::function<void(const CsvRow&)>& use) const {
    std::size_t rows = 0;
    parse_csv(text, head_.delimiter, [&](const CsvRow& row) {
      if (rows++ >= rows_before_data_ && row != first_heading_ && !is_comment(row)) use(row);
      return true;
    });
  }

  // Without one for training, or another that is asked for, the column holds something else.
  void choose_split(std::string_view text) {
    if (!split_) return;
    std::set<std::string> splits;
    each_row(text, [&](const CsvRow& row) { splits.insert(cell_of(row, *split_)); });
    wanted_split_ = findings_.wanted_split();
    std::vector<std::string> others(splits.begin(), splits.end());
    const auto is_wanted = [&](const std::string& name) {
      return is_of_split(name, wanted_split_);
    };
    if (std::erase_if(others, is_wanted) > 0) {
      std::erase(others, "");
      findings_.take_split(wanted_split_, std::move(others));
    } else if (options_.split.empty()) {
      wanted_split_ = kAllSplits;
      if (splits.size() > 1)
        findings_.note(note_on_splits(others, "whose rows are read as one set"));
    }
  }

  void refuse_if_boxes() const {
    for (std::size_t column = 0; column < head_.heading.size(); ++column) {
      if (rank_of_name(head_.name_of(column),
                       std::array{"bbox", "box", "xc", "cx", "center", "centre"}) == kUnrankedName)
        continue;
      throw UsageError(fmt::format(
          "{}: its rows are boxes, and the column {} does not say how they count: give the columns "
          "xmin, ymin, xmax and ymax",
          path_, quoted_name(head_.name_of(column))));
    }
  }

  void add_notes(std::size_t without_image, std::size_t repeats) {
    const std::string labels =
        !columns_.label
            ? "none stands out as the label"
            : fmt::format("labels are column {}{}", quoted_name(head_.name_of(*columns_.label)),
                          columns_.labels_are_text ? ", numbered in sorted order" : "");
    const std::string boxes =
        !columns_.boxes
            ? ""
            : fmt::format(" Each row is a box, in the columns {}.",
                          quoted_names(head_.names_of(
                              {columns_.boxes->numbers.begin(), columns_.boxes->numbers.end()})));
    const std::string rest = columns_.others.empty()
                                 ? ""
                                 : fmt::format(" The others are {}; {} and {} choose.",
                                               quoted_names(head_.names_of(columns_.others)),
                                               option_name("image_key", "--image-key"),
                                               option_name("label_key", "--label-key"));
    findings_.note(fmt::format("In the table, images are column {}, and {}.{}{}",
                               quoted_name(head_.name_of(columns_.image)), labels, boxes, rest));
    if (repeats > 0)
      findings_.note(
          fmt::format("{} rows name the image of an earlier one, and each is a sample.", repeats));
    if (ragged_rows_ > 0)
      findings_.note(
          fmt::format("{} rows have more cells than the others, so their columns may be shifted.",
                      ragged_rows_));
    if (without_image > 0)
      findings_.note(fmt::format("{} rows name no image, and were left out.", without_image));
  }

  const std::string& path_;
  TableHead head_;
  PlaceFinder& places_;
  Findings& findings_;
  const ShardOptions& options_;
  ImagePlace place_;
  TableColumns columns_;
  std::optional<std::size_t> split_;
  std::string wanted_split_;
  CsvRow first_heading_;  // As it is written, which tables that were joined repeat.
  std::size_t rows_before_data_ = 0;
  std::size_t ragged_rows_ = 0;
};

}  // namespace

bool add_table(const std::string& path, std::string_view text, PlaceFinder& places,
               TableOptions table_options, Findings& findings) {
  std::optional<TableHead> head = TableHead::of(text);
  if (!head) return false;
  TableLoader table(path, std::move(*head), places, findings);
  if (!table.find_images(table_options.may_search)) return false;
  table.choose_columns(table_options.guesses_label);
  table.load(text);
  return true;
}

}  // namespace feedbench

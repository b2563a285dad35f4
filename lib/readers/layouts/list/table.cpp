#include "readers/layouts/list/table.h"

#include <fmt/format.h>

#include <numeric>
#include <set>

#include "feedbench/core/image_format.h"
#include "feedbench/core/text.h"
#include "readers/folder_walk.h"
#include "readers/layouts/list/columns.h"
#include "readers/splits.h"

namespace feedbench {
namespace {

// Until they are all known, text labels count down from here.
constexpr std::int64_t kFirstTextLabel = std::numeric_limits<std::int64_t>::min() / 2;
constexpr std::size_t kEntriesAsWritten = 8;

const std::string& cell_of(const CsvRow& row, std::size_t column) {
  static const std::string none;
  return column < row.size() ? row[column] : none;
}

// The cells of the files from `first_file` on.
struct TableCells {
  void add_to(std::size_t file, const FieldChoice& wanted, std::vector<SampleField>& fields) const {
    if (file < first_file || (file - first_file) * names.size() >= cells.size()) return;
    for (std::size_t i = 0; i < names.size(); ++i) {
      if (i < others ? wanted.takes(names[i]) : wanted.has_named(names[i]))
        fields.push_back(
            {names[i],
             SampleField::Texts{std::string(cells[(file - first_file) * names.size() + i])}, true});
    }
  }

  std::size_t first_file = 0;
  std::vector<std::string> names;
  std::size_t others = 0;  // The image's and the label's columns follow these.
  NameList cells;
};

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
    for (const std::size_t column : columns) {
      std::vector<std::string> entries = head_.values(column);
      const auto first =
          static_cast<std::ptrdiff_t>(entries.size() - std::min(entries.size(), kEntriesAsWritten));
      auto place = places_.as_written({entries.begin() + first, entries.end()});
      if (!place && may_search) place = places_.by_search(entries);
      if (!place) continue;
      place_ = *place;
      image_ = column;
      take_heading();
      return true;
    }
    return false;
  }

  void choose_columns() {
    for (std::size_t column = 0; column < head_.width; ++column) {
      if (column != image_ && !head_.is_index(column) &&
          (column < head_.heading.size() ? !head_.heading[column].empty()
                                         : !head_.values(column).empty()))
        others_.push_back(column);
    }
    label_ =
        options_.label_key.empty() ? head_.label_column(others_) : head_.find(options_.label_key);
    if (!label_ && !options_.label_key.empty()) throw_no_column(options_.label_key);
    split_ = head_.heading.empty() ? std::nullopt : head_.find("split");
    if (!label_) return;
    std::erase(others_, *label_);
    const std::vector<std::string> cells = head_.values(*label_);
    const auto numbers = std::count_if(cells.begin(), cells.end(), [](std::string cell) {
      std::replace(cell.begin(), cell.end(), ',', '.');
      return parse_label(cell) || parse_number<double>(cell);
    });
    labels_are_text_ = 2 * numbers < std::ssize(cells);
    // What is no class is still the sample's.
    if (!labels_are_text_ && !std::all_of(cells.begin(), cells.end(), [](const std::string& cell) {
          return parse_label(cell).has_value();
        }))
      others_.push_back(*label_);
  }

  void load(std::string_view text) {
    ListedImages images(place_, findings_);
    std::vector<std::size_t> all = others_;
    all.push_back(image_);
    if (label_) all.push_back(*label_);
    auto columns = std::make_shared<TableCells>(
        TableCells{findings_.images.size(), names_of(all), others_.size()});
    std::size_t rows = 0;
    std::size_t without_image = 0;
    parse_csv(text, head_.delimiter, [&](const CsvRow& row) {
      if (rows++ < rows_before_data_ || row == head_.heading || is_comment(row) ||
          !is_in_split(row))
        return true;
      if (is_missing_value(cell_of(row, image_))) return ++without_image, true;
      ragged_rows_ += row.size() > head_.width ? 1 : 0;
      images.add(row[image_], label_of(row));
      for (const std::size_t column : all) columns->cells.add(cell_of(row, column));
      return true;
    });
    findings_.ignore("heading", rows_before_data_);
    findings_.ignore("rows without an image", without_image);
    add_notes(without_image);
    images.finish();
    std::vector<std::string>& known = findings_.dataset.columns;
    std::copy_if(columns->names.begin(), columns->names.begin() + std::ssize(others_),
                 std::back_inserter(known), [&](const std::string& name) {
                   return std::count(known.begin(), known.end(), name) == 0;
                 });
    findings_.columns.emplace_back(std::bind_front(&TableCells::add_to, columns));
  }

 private:
  [[noreturn]] void throw_no_column(const std::string& key) const {
    std::vector<std::size_t> all(head_.width);
    std::iota(all.begin(), all.end(), 0);
    throw UsageError(fmt::format("{}: it has no column {}, only {}", path_, quoted_name(key),
                                 quoted_names(names_of(all))));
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

  std::vector<std::string> names_of(const std::vector<std::size_t>& columns) const {
    std::vector<std::string> names(columns.size());
    std::transform(columns.begin(), columns.end(), names.begin(),
                   [&](std::size_t column) { return head_.name_of(column); });
    return names;
  }

  // It is the first row that has more than a title, unless that names an image.
  void take_heading() {
    head_.heading.clear();
    for (const CsvRow& row : head_.rows) {
      const std::string& entry = cell_of(row, image_);
      if (!is_comment(row) &&
          (has_image_extension(entry) || (!entry.empty() && places_.exists(place_, entry))))
        break;
      ++rows_before_data_;
      const auto filled = std::count_if(row.begin(), row.end(),
                                        [](const std::string& cell) { return !cell.empty(); });
      if (entry.empty() || (filled < 2 && image_ == 0) || row.size() + 1 < head_.width) continue;
      head_.heading = row;
      if (!is_comment(row)) break;
    }
    head_.rows.erase(head_.rows.begin(),
                     head_.rows.begin() + static_cast<std::ptrdiff_t>(rows_before_data_));
    std::erase_if(head_.rows,
                  [&](const CsvRow& row) { return row == head_.heading || is_comment(row); });
  }

  bool is_comment(const CsvRow& row) const {
    return row[0].starts_with('#') && !places_.exists(place_, cell_of(row, image_));
  }

  bool is_in_split(const CsvRow& row) {
    if (!split_) return true;
    splits_.insert(cell_of(row, *split_));
    if (options_.split.empty()) return true;
    const bool fits = is_of_split(cell_of(row, *split_), options_.split);
    findings_.has_taken_split = findings_.has_taken_split || fits;
    return fits;
  }

  std::int64_t label_of(const CsvRow& row) {
    if (!label_) return kNoLabel;
    const std::string& cell = cell_of(row, *label_);
    if (labels_are_text_ && !is_missing_value(cell)) {
      auto& labels = findings_.text_labels;
      return labels.try_emplace(cell, kFirstTextLabel - std::ssize(labels)).first->second;
    }
    const auto label = parse_label(cell);
    unread_labels_ += label ? 0 : 1;
    return label.value_or(kNoLabel);
  }

  void add_notes(std::size_t without_image) {
    const std::string labels =
        !label_ ? "none stands out as the label, so labels are -1"
                : fmt::format("labels are column {}{}", quoted_name(head_.name_of(*label_)),
                              labels_are_text_ ? ", numbered in sorted order" : "");
    const std::string rest = others_.empty() ? ""
                                             : fmt::format(" The others are {}; {} and {} choose.",
                                                           quoted_names(names_of(others_)),
                                                           option_name("image_key", "--image-key"),
                                                           option_name("label_key", "--label-key"));
    findings_.note(fmt::format("In the table, images are column {}, and {}.{}",
                               quoted_name(head_.name_of(image_)), labels, rest));
    if (unread_labels_ > 0)
      findings_.note(fmt::format("{} rows have no whole number for a label, so theirs is -1.",
                                 unread_labels_));
    if (ragged_rows_ > 0)
      findings_.note(
          fmt::format("{} rows have more cells than the others, so their columns may be shifted.",
                      ragged_rows_));
    if (without_image > 0)
      findings_.note(fmt::format("{} rows name no image, and were left out.", without_image));
    if (splits_.size() > 1 && options_.split.empty())
      findings_.note(
          note_on_splits({splits_.begin(), splits_.end()}, "whose rows are read as one set"));
  }

  const std::string& path_;
  TableHead head_;
  PlaceFinder& places_;
  Findings& findings_;
  const ShardOptions& options_;
  ImagePlace place_;
  std::size_t image_ = 0;
  std::optional<std::size_t> label_;
  std::optional<std::size_t> split_;
  std::vector<std::size_t> others_;
  std::size_t rows_before_data_ = 0;
  bool labels_are_text_ = false;
  std::size_t unread_labels_ = 0;
  std::size_t ragged_rows_ = 0;
  std::set<std::string> splits_;
};

}  // namespace

bool add_table(const std::string& path, std::string_view text, PlaceFinder& places, bool may_search,
               Findings& findings) {
  std::optional<TableHead> head = TableHead::of(text);
  if (!head) return false;
  TableLoader table(path, std::move(*head), places, findings);
  if (!table.find_images(may_search)) return false;
  table.choose_columns();
  table.load(text);
  return true;
}

void number_text_labels(Findings& findings) {
  if (findings.text_labels.empty()) return;
  std::vector<std::int64_t> numbers(findings.text_labels.size());
  std::map<std::string, std::string> by_letters;
  std::vector<std::string> twins;
  for (const auto& [text, stand_in] : findings.text_labels) {
    std::string letters = lower_case(text);
    std::erase_if(letters, [](char c) { return c == ' ' || c == '.' || c == '_'; });
    if (const auto [twin, is_new] = by_letters.emplace(letters, text); !is_new && twins.empty())
      twins = {twin->second, text};
    numbers[kFirstTextLabel - stand_in] = std::ssize(findings.dataset.classes);
    findings.dataset.classes.push_back(text);
  }
  if (!twins.empty())
    findings.note(
        fmt::format("Labels that are spelled almost alike, such as {}, are different classes.",
                    quoted_names(twins)));
  for (std::size_t file = 0; file < findings.images.size(); ++file) {
    const std::int64_t label = findings.images.label(file);
    if (label <= kFirstTextLabel && label > kFirstTextLabel - std::ssize(numbers))
      findings.images.set_label(file, numbers[kFirstTextLabel - label]);
  }
}

}  // namespace feedbench

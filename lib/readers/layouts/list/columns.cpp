#include "readers/layouts/list/columns.h"

#include <algorithm>
#include <array>
#include <map>
#include <set>

#include "feedbench/core/image_format.h"
#include "feedbench/core/record.h"
#include "feedbench/core/text.h"
#include "readers/label_names.h"

namespace feedbench {
namespace {

constexpr std::size_t kHeadRows = 200;
constexpr std::array kNoLabelWords = {"caption", "text",  "prompt", "width",
                                      "height",  "split", "fold"};

std::size_t distinct_of(const std::vector<std::string>& values) {
  return std::set<std::string>(values.begin(), values.end()).size();
}

}  // namespace

const std::string& cell_of(const CsvRow& row, std::size_t column) {
  static const std::string none;
  return column < row.size() ? row[column] : none;
}

bool is_missing_value(std::string_view cell) {
  return cell.empty() || cell == "NA" || cell == "N/A" || cell == "#N/A" || cell == "NaN" ||
         cell == "nan" || cell == "NULL" || cell == "null";
}

std::optional<TableHead> TableHead::of(std::string_view text) {
  std::optional<TableHead> best;
  std::size_t most_alike = 0;
  for (const char delimiter : {'\t', ';', '|', ',', ' '}) {
    if (delimiter == ' ' && best) break;
    TableHead head{delimiter};
    std::map<std::size_t, std::size_t> rows_by_width;
    parse_csv(text, delimiter, [&](const CsvRow& row) {
      head.rows.push_back(row);
      ++rows_by_width[row.size()];
      return head.rows.size() < kHeadRows;
    });
    for (const auto& [width, alike] : rows_by_width) {
      if (width < 2 || 2 * alike <= head.rows.size() - (head.rows[0].size() == 1 ? 1 : 0) ||
          alike <= most_alike)
        continue;
      // Names may hold blanks, so all must be alike, but for a count and a heading above them.
      const auto is_odd = [&, usual = width](const CsvRow& row) {
        return row.size() != usual && std::any_of(row.begin(), row.end(), has_image_extension);
      };
      if (delimiter == ' ' &&
          (alike + 2 < head.rows.size() || std::any_of(head.rows.begin(), head.rows.end(), is_odd)))
        continue;
      head.width = width;
      best = head;
      most_alike = alike;
    }
  }
  return best;
}

std::vector<std::string> TableHead::values(std::size_t column) const {
  std::vector<std::string> cells;
  for (const CsvRow& row : rows) {
    if (column < row.size() && !is_missing_value(row[column])) cells.push_back(row[column]);
  }
  return cells;
}

std::string TableHead::name_of(std::size_t column) const {
  return column < heading.size() && !heading[column].empty() ? heading[column]
                                                             : std::to_string(column + 1);
}

std::vector<std::string> TableHead::names_of(const std::vector<std::size_t>& columns) const {
  std::vector<std::string> names(columns.size());
  std::transform(columns.begin(), columns.end(), names.begin(),
                 [&](std::size_t column) { return name_of(column); });
  return names;
}

void TableHead::make_room_for_unnamed_files(std::size_t image_column) {
  if (heading.empty() || image_column != 0 || rank_as_image_name(heading[0]) != kUnrankedName)
    return;
  const std::size_t named = heading.size() - (delimiter == ' ' && heading.back().empty() ? 1 : 0);
  if (named + 1 != width || values(width - 1).empty()) return;
  heading.resize(named);
  heading.insert(heading.begin(), "");
}

std::optional<std::size_t> TableHead::find(const std::string& key) const {
  for (std::size_t column = 0; column < width; ++column) {
    if (lower_case(name_of(column)) == lower_case(key)) return column;
  }
  const std::size_t number = parse_number<std::size_t>(key).value_or(0);
  return number >= 1 && number <= width ? std::optional(number - 1) : std::nullopt;
}

std::vector<std::size_t> TableHead::image_columns() const {
  std::vector<std::pair<std::tuple<bool, bool, std::size_t>, std::size_t>> ranked;
  for (std::size_t column = 0; column < width; ++column) {
    const std::vector<std::string> cells = values(column);
    const auto named = std::count_if(cells.begin(), cells.end(), has_image_extension);
    const bool are_file_names = 2 * named >= std::ssize(cells);
    const std::string top = column < rows[0].size() ? rows[0][column] : "";
    const std::size_t rank = rank_as_image_name(has_image_extension(top) ? "" : top);
    if (cells.empty() ||
        (!are_file_names && rank == kUnrankedName && 2 * distinct_of(cells) <= cells.size()))
      continue;
    ranked.push_back({{!are_file_names, top.empty() || top.starts_with("Unnamed"), rank}, column});
  }
  std::sort(ranked.begin(), ranked.end());
  std::vector<std::size_t> columns(ranked.size());
  std::transform(ranked.begin(), ranked.end(), columns.begin(),
                 [](const auto& one) { return one.second; });
  return columns;
}

bool TableHead::is_index(std::size_t column) const {
  const std::vector<std::string> cells = values(column);
  const std::string name = column < heading.size() ? lower_case(heading[column]) : "";
  const bool is_named_so = heading.empty() ? column == 0 && width > 2
                                           : name.empty() || name == "#" || name == "index" ||
                                                 name == "idx" || name.starts_with("unnamed");
  return is_named_so && distinct_of(cells) == cells.size() &&
         std::all_of(cells.begin(), cells.end(),
                     [](const std::string& cell) { return parse_label(cell).has_value(); });
}

std::optional<std::size_t> TableHead::label_column(const std::vector<std::size_t>& columns,
                                                   bool may_guess) const {
  // A heading that is the word alone comes first, and then one with numbers.
  std::multimap<std::tuple<std::size_t, bool, bool>, std::size_t> named;
  std::vector<std::size_t> others;
  for (const std::size_t column : columns) {
    const std::string name = name_of(column);
    const std::vector<std::string> cells = values(column);
    if (cells.empty()) continue;
    const bool is_text = !parse_label(cells[0]);
    const std::size_t rank = rank_as_label_name(name);
    const bool is_alone = words_of(name).size() == 1;
    if (rank != kUnrankedName || (lower_case(name) == "y" && !find("x"))) {
      named.insert({{rank, !is_alone, is_text}, column});
    } else if (rank_of_name(name, kNoLabelWords) == kUnrankedName &&
               !has_image_extension(cells[0]) &&
               !(is_text && are_captions(distinct_of(cells), cells.size()))) {
      others.push_back(column);
    }
  }
  if (!named.empty())
    return named.count(named.begin()->first) == 1 ? std::optional(named.begin()->second)
                                                  : std::nullopt;
  return may_guess && others.size() == 1 ? std::optional(others[0]) : std::nullopt;
}

}  // namespace feedbench

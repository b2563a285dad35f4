#include "readers/layouts/list/json_rows.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <simdjson.h>

#include <map>

#include "feedbench/core/error.h"
#include "feedbench/core/text.h"

namespace feedbench {
namespace {

// Rows have a cell for every key that any of them has.
constexpr std::size_t kMostKeys = 4096;

std::string cell_of_json(simdjson::dom::element value) {
  if (value.is_null()) return "";
  if (value.is_bool()) return value.get_bool().value() ? "1" : "0";
  return csv_cell(value.is_string() ? std::string(value.get_string().value())
                                    : simdjson::minify(value));
}

}  // namespace

std::string csv_of_json_lines(const std::string& path, std::string_view text) {
  simdjson::dom::parser parser;
  std::map<std::string, std::size_t, std::less<>> columns;
  std::vector<std::string> heading;
  std::vector<std::pair<std::size_t, std::string>> rows;  // With the number of their cells.
  for (const std::string_view line : split(text, "\r\n")) {
    if (trim(line).empty()) continue;
    simdjson::dom::object object;
    if (parser.parse(line.data(), line.size()).get(object) != simdjson::SUCCESS)
      throw UsageError(fmt::format("{}: row {} is not a JSON object", path, rows.size() + 1));
    std::vector<std::string> cells;
    for (const auto& [key, value] : object) {
      const auto [column, is_new] = columns.try_emplace(std::string(key), columns.size());
      if (is_new) heading.push_back(csv_cell(key));
      if (heading.size() > kMostKeys)
        throw UsageError(
            fmt::format("{}: its rows have more than {} different keys", path, kMostKeys));
      cells.resize(std::max(cells.size(), column->second + 1));
      cells[column->second] = cell_of_json(value);
    }
    rows.emplace_back(std::max<std::size_t>(cells.size(), 1),
                      fmt::format("{}", fmt::join(cells, ",")));
  }
  heading.resize(std::max<std::size_t>(heading.size(), 2));  // A table has two columns at least.
  std::string csv = fmt::format("{}\n", fmt::join(heading, ","));
  for (const auto& [cells, row] : rows)
    csv.append(row).append(heading.size() - cells, ',').push_back('\n');
  return csv;
}

std::optional<std::string> csv_of_label_pairs(const std::string& text) {
  simdjson::dom::parser parser;
  simdjson::dom::element labels;
  if (parser.parse(text)["labels"].get(labels) != simdjson::SUCCESS) return std::nullopt;
  if (labels.is_null()) return "";
  if (!labels.is_array()) return std::nullopt;
  std::string rows;
  bool are_vectors = false;
  const simdjson::dom::array pairs = labels.get_array().value();
  for (const simdjson::dom::element pair : pairs) {
    simdjson::dom::element file;
    simdjson::dom::element label;
    if (pair.at(0).get(file) != simdjson::SUCCESS || pair.at(1).get(label) != simdjson::SUCCESS ||
        !file.is_string())
      return std::nullopt;
    are_vectors = are_vectors || label.is_array();
    rows += cell_of_json(file) + "," + cell_of_json(label) + "\n";
  }
  // A vector, such as a camera's pose, is a field and no class.
  return rows.empty() ? ""
                      : fmt::format("file_name,{}\n{}", are_vectors ? "condition" : "label", rows);
}

}  // namespace feedbench

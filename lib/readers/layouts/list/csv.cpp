#include "readers/layouts/list/csv.h"

#include <algorithm>
#include <array>

#include "feedbench/core/text.h"

namespace feedbench {
namespace {

// Leaves `text` at what ends the cell. A quote that does not enclose the whole cell is text: taken
// for an opening one, it would swallow the rows that follow.
std::string take_cell(std::string_view& text, char delimiter) {
  const std::array ends = {delimiter, '\r', '\n', '\x1A'};
  const auto end_from = [&](std::size_t at) {
    return std::min(text.find_first_of(ends.data(), at, ends.size()), text.size());
  };
  text.remove_prefix(std::min(text.find_first_not_of(' '), text.size()));
  std::string cell;
  std::size_t end = 0;
  for (std::size_t at = 1; text.starts_with('"') && at < text.size(); ++at) {
    if (text[at] != '"' || text.substr(++at).starts_with('"')) {
      cell += text[at];
      continue;
    }
    if (trim(text.substr(at, end_from(at) - at)).empty()) end = end_from(at);
    break;
  }
  if (end == 0) cell = trim(text.substr(0, end = end_from(0)));
  text.remove_prefix(end);
  return cell;
}

}  // namespace

void parse_csv(std::string_view text, char delimiter,
               const std::function<bool(const CsvRow&)>& each) {
  for (CsvRow row; !text.empty();) {
    row.push_back(take_cell(text, delimiter));
    const bool goes_on = text.starts_with(delimiter);
    text.remove_prefix(std::min<std::size_t>(1, text.size()));
    if (goes_on && !text.empty()) continue;
    if (goes_on) row.emplace_back();
    const bool has_text =
        std::any_of(row.begin(), row.end(), [](const std::string& cell) { return !cell.empty(); });
    if (has_text && !each(row)) return;
    row.clear();
  }
}

}  // namespace feedbench

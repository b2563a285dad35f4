#include "readers/layouts/list/csv.h"

#include <algorithm>
#include <array>

#include "feedbench/core/text.h"

namespace feedbench {
namespace {

// Leaves `text` at what ends the cell.
std::string take_cell(std::string_view& text, char delimiter) {
  text.remove_prefix(std::min(text.find_first_not_of(' '), text.size()));
  std::string cell;
  if (text.starts_with('"')) {
    std::size_t at = 1;
    for (; at < text.size() && (text[at] != '"' || text.substr(++at).starts_with('"')); ++at)
      cell += text[at];
    text.remove_prefix(std::min(at, text.size()));
  }
  const std::array ends = {delimiter, '\r', '\n', '\x1A'};
  const std::size_t size = std::min(text.find_first_of(ends.data(), 0, ends.size()), text.size());
  cell += trim(text.substr(0, size));
  text.remove_prefix(size);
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

#include <algorithm>
#include <cmath>
#include <numeric>

#include "feedbench/core/text.h"
#include "feedbench/report/report.h"
#include "report/content.h"

namespace feedbench {
namespace {

constexpr std::size_t kColumns = 80;

bool starts_character(char byte) { return (byte & 0xC0) != 0x80; }
std::size_t width_of(std::string_view text) {
  return static_cast<std::size_t>(std::count_if(text.begin(), text.end(), starts_character));
}

std::string_view first_characters(std::string_view text, std::size_t count) {
  std::size_t end = 0;
  while (end < text.size() && (!starts_character(text[end]) || count-- > 0)) ++end;
  return text.substr(0, end);
}

std::string wrap(std::string_view raw, std::string_view lead = "") {
  const std::string text = printable(raw);
  const std::size_t room = kColumns - lead.size();
  std::string out(lead);
  std::size_t used = 0;
  for (std::string_view word : split(text, " ")) {
    while (!word.empty()) {
      const std::string_view part = first_characters(word, room);
      if (used > 0) {
        const bool fits = used + 1 + width_of(part) <= room;
        out += fits ? " " : "\n" + std::string(lead.size(), ' ');
        used = fits ? used + 1 : 0;
      }
      out += part;
      used += width_of(part);
      word.remove_prefix(part.size());
    }
  }
  return out + "\n";
}

class Terminal {
 public:
  explicit Terminal(bool colour) : colour_(colour) {}

  std::string styled(const char* code, const std::string& text) const {
    return colour_ && !text.empty() ? std::string("\033[") + code + "m" + text + "\033[0m" : text;
  }

  std::string section(const Section& section) const {
    std::string out = styled("1", wrap(section.title));
    for (const std::string& paragraph : section.paragraphs) out += wrap(paragraph);
    if (!section.table.rows.empty()) out += table(section.table);
    for (const std::string& item : section.items) out += wrap(item, "- ");
    if (!section.code.empty()) out += wrap(section.code, "  ");
    return out + "\n";
  }

 private:
  std::string table(const Table& table) const {
    std::vector<std::vector<std::string>> rows(1);
    for (const Table::Column& column : table.columns) rows[0].push_back(column.title);
    rows.insert(rows.end(), table.rows.begin(), table.rows.end());
    std::vector<std::size_t> widths(table.columns.size());
    for (auto& row : rows) {
      for (std::size_t c = 0; c < widths.size(); ++c)
        widths[c] = std::max(widths[c], width_of(row[c] = printable(row[c])));
    }
    const auto total = [&](std::size_t gap) {
      return std::accumulate(widths.begin(), widths.end(), gap * (widths.size() - 1));
    };
    const std::size_t gap = total(2) + (table.bars.empty() ? 0 : 8) <= kColumns ? 2 : 1;
    while (total(gap) > kColumns) --*std::max_element(widths.begin(), widths.end());
    const double bar_room = static_cast<double>(kColumns - std::min(kColumns, total(gap) + gap));

    std::string out;
    for (std::size_t r = 0; r < rows.size(); ++r) {
      std::string line;
      for (std::size_t c = 0; c < widths.size(); ++c) {
        const std::string cell(first_characters(rows[r][c], widths[c]));
        const std::string padding(widths[c] - width_of(cell), ' ');
        line.append(table.columns[c].is_number ? padding : cell)
            .append(table.columns[c].is_number ? cell : padding)
            .append(gap, ' ');
      }
      std::string bar;
      if (r > 0 && !table.bars.empty() && bar_room > 0) {
        for (auto n = std::max(std::lround(table.bars[r - 1] * bar_room), 1L); n > 0; --n)
          bar += "█";
      }
      if (bar.empty()) line.erase(line.find_last_not_of(' ') + 1);
      out += (r == 0 ? styled("2", line) : line) + styled("36", bar) + "\n";
    }
    return out;
  }

  bool colour_;
};

}  // namespace

std::string to_terminal(const Document& document, bool colour) {
  const Terminal terminal(colour);
  std::string out;
  for (const Section& section : document.sections) out += terminal.section(section);
  // Last, where a terminal leaves the reader.
  std::string verdict;
  for (const std::string& sentence : document.verdict) verdict += sentence + " ";
  if (!verdict.empty()) return out + terminal.styled("1", "Verdict\n") + wrap(verdict);
  if (!out.empty()) out.pop_back();
  return out;
}

std::string terminal_report(const Result& result, bool colour, bool with_details) {
  Document document = document_of(result);
  std::erase_if(document.details,
                [](const Section& section) { return section.language != Section().language; });
  if (with_details)
    document.sections.insert(document.sections.begin(), document.details.begin(),
                             document.details.end());
  return to_terminal(document, colour);
}

}  // namespace feedbench

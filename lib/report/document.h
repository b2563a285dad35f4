#pragma once

#include <optional>
#include <string>
#include <vector>

namespace feedbench {

/// A table's cell for a figure that may be unknown.
template <class Format>
std::string or_dash(const std::optional<double>& value, Format format) {
  return value ? format(*value) : "-";
}

/// What a report says, apart from how each format shows it. All strings are plain text.
struct Table {
  struct Column {
    std::string title;
    bool is_number = false;
  };

  std::vector<Column> columns;
  std::vector<std::vector<std::string>> rows;
  std::vector<double> bars;  ///< If not empty, one per row, from 0 to 1.
};

struct Section {
  std::string title;
  std::vector<std::string> paragraphs;
  Table table;
  std::vector<std::string> items;  ///< A list below the table.
  std::string code;
  std::string language = "sh";  ///< Code in any other may have several lines.
};

struct Document {
  std::string title;
  std::vector<std::string> verdict;  ///< Sentences, of which the first is the headline.
  std::vector<Section> sections;
  std::vector<Section> details;  ///< Folded away.
  std::string twin_command;      ///< Repeats it without the data.
};

std::string to_terminal(const Document& document, bool colour);
std::string to_markdown(const Document& document);

inline constexpr const char* kBeforeTwinCommand =
    "To repeat this on any machine, without the data: ";

/// The lines of a section's code, each fit to print.
std::string printable_code(const Section& section);

/// Safe between HTML or SVG tags, and inside a quoted attribute.
std::string escape_html(std::string_view text);

}  // namespace feedbench

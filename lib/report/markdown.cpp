#include <fmt/format.h>

#include "feedbench/core/text.h"
#include "feedbench/report/report.h"
#include "report/content.h"

namespace feedbench {
namespace {

std::string escape(std::string_view raw) {
  const std::string text = printable(raw);
  std::string out;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    if (c == '<' || c == '>' || c == '&') {
      out += c == '<' ? "&lt;" : c == '>' ? "&gt;" : "&amp;";
      continue;
    }
    if (std::string_view("\\`*_[]|~$").find(c) != std::string_view::npos || (i == 0 && c == '#'))
      out += '\\';
    out += c;
    // GitHub turns @name, #123 and URLs into links, escaped or not. A zero-width space stops it.
    if (c == '@' || c == '#' || std::string_view(text).substr(i).starts_with("://"))
      out += "&#8203;";
  }
  return out;
}

std::string markdown_of(const Section& section) {
  std::string out = fmt::format("**{}**\n\n", escape(section.title));
  for (const std::string& paragraph : section.paragraphs) out += escape(paragraph) + "\n\n";
  if (!section.table.rows.empty()) {
    std::string rule;
    for (const Table::Column& column : section.table.columns) {
      out += "| " + escape(column.title) + " ";
      rule += column.is_number ? "|--:" : "|:--";
    }
    out += "|\n" + rule + "|\n";
    for (const auto& row : section.table.rows) {
      for (const std::string& cell : row) out += "| " + escape(cell) + " ";
      out += "|\n";
    }
    out += "\n";
  }
  for (const std::string& item : section.items) out += "- " + escape(item) + "\n";
  if (!section.items.empty()) out += "\n";
  if (!section.code.empty()) {
    std::string fence = "```";
    while (section.code.find(fence) != std::string::npos) fence += '`';
    out += fmt::format("{0}{2}\n{1}\n{0}\n\n", fence, printable_code(section), section.language);
  }
  return out;
}

}  // namespace

std::string printable_code(const Section& section) {
  if (section.language == Section().language) return printable(section.code);
  std::string lines;
  for (const std::string_view line : split(section.code, "\n"))
    lines += (lines.empty() ? "" : "\n") + printable(line);
  return lines;
}

std::string to_markdown(const Document& document) {
  std::string out = "### " + escape(document.title) + "\n\n";
  for (std::size_t i = 0; i < document.verdict.size(); ++i) {
    out += i == 0 ? "**" + escape(document.verdict[i]) + "**" : " " + escape(document.verdict[i]);
  }
  if (!document.verdict.empty()) out += "\n\n";
  for (const Section& section : document.sections) out += markdown_of(section);
  if (document.details.empty()) return out;
  out += "<details>\n<summary>Evidence, machine, data and method</summary>\n\n";
  for (const Section& section : document.details) out += markdown_of(section);
  out += "</details>\n";
  return document.twin_command.empty()
             ? out
             : fmt::format("{}\n{}`{}`\n", out, kBeforeTwinCommand, document.twin_command);
}

std::string markdown_report(const Result& result) { return to_markdown(document_of(result)); }

}  // namespace feedbench

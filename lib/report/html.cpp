#include <fmt/format.h>

#include "feedbench/core/text.h"
#include "feedbench/report/report.h"
#include "report/content.h"

namespace feedbench {
namespace {

constexpr const char* kHead = R"(<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>feedbench report</title>
<style>
:root{color-scheme:light dark;--ink:#1f2328;--dim:#59636e;--line:#dde1e6;--page:#f6f8fa;--card:#fff;--accent:#2a6fdb}
@media(prefers-color-scheme:dark){:root{--ink:#e6edf3;--dim:#9aa4af;--line:#30363d;--page:#0d1117;--card:#151b23;--accent:#5b9bff}}
*{box-sizing:border-box}
body{margin:0;background:var(--page);color:var(--ink);font:15px/1.5 system-ui,sans-serif;overflow-wrap:anywhere}
main{max-width:1000px;margin:auto;padding:20px 12px 48px}
header,section,figure,details{background:var(--card);border:1px solid var(--line);border-radius:10px;padding:14px 16px;margin:0 0 14px}
header{border-left:5px solid var(--accent)}
details section{border:0;padding:0;margin-top:18px}
h1{font-size:1.4em;line-height:1.25;margin:4px 0 8px}
h2{font-size:1.05em;margin:0 0 6px}
p,ul{margin:6px 0}ul{padding-left:20px}
small,figcaption,th,table+ul,.scroll+ul{color:var(--dim)}
figcaption,.scroll+ul{font-size:.87em}
summary{cursor:pointer;font-weight:600}
.charts{columns:400px;column-gap:14px;margin-bottom:14px}
figure{padding:4px;break-inside:avoid}figcaption{padding:0 12px 10px}
svg{display:block;width:100%;height:auto}
.scroll{overflow-x:auto}
table{border-collapse:collapse;width:100%;font-variant-numeric:tabular-nums}
th,td{padding:4px 10px;border-bottom:1px solid var(--line);text-align:left;white-space:nowrap}
th{font-weight:500}.number{text-align:right}
pre{white-space:pre-wrap;background:var(--page);padding:10px;border-radius:6px}
@media(max-width:520px){th,td{padding:4px 5px;font-size:.85em}h1{font-size:1.2em}}
</style>
</head>
<body>
<main>
)";

std::string element(const char* tag, const std::string& text, const char* attributes = "") {
  return fmt::format("<{0}{1}>{2}</{0}>", tag, attributes, escape_html(text));
}

std::string html_of(const Table& table) {
  const auto alignment = [&](std::size_t column) {
    return table.columns[column].is_number ? " class=\"number\"" : "";
  };
  std::string out = "<div class=\"scroll\"><table><tr>";
  for (std::size_t c = 0; c < table.columns.size(); ++c)
    out += element("th", table.columns[c].title, alignment(c));
  for (const auto& row : table.rows) {
    out += "</tr>\n<tr>";
    for (std::size_t c = 0; c < row.size(); ++c) out += element("td", row[c], alignment(c));
  }
  return out + "</tr></table></div>\n";
}

std::string html_of(const Section& section) {
  std::string out = "<section>" + element("h2", section.title) + "\n";
  for (const std::string& paragraph : section.paragraphs) out += element("p", paragraph);
  if (!section.table.rows.empty()) out += html_of(section.table);
  std::string items;
  for (const std::string& item : section.items) items += element("li", item) + "\n";
  if (!items.empty()) out += "<ul>" + items + "</ul>";
  if (!section.code.empty()) {
    const std::string code = printable_code(section);
    out += "<pre>";
    for (const std::string_view line : split(code, "\n")) out += escape_html(line) + "\n";
    out += "</pre>";
  }
  return out + "</section>\n";
}

}  // namespace

std::string html_report(const Result& result) {
  const Document document = document_of(result);
  std::string out = kHead;
  out += "<header>" + element("small", fmt::format("feedbench {} · {} · {}", result.version,
                                                   result.date.substr(0, 10), result.machine.cpu));
  out += element("h1", document.verdict.empty() ? "Storage ceilings" : document.verdict[0]);
  std::string rest;
  for (std::size_t i = 1; i < document.verdict.size(); ++i) rest += document.verdict[i] + " ";
  out += element("p", rest) + "</header>\n";
  for (const Section& section : document.sections) out += html_of(section);
  out += "<div class=\"charts\">\n";
  for (const Chart& chart : charts_of(result))
    out += "<figure>" + chart.svg + element("figcaption", chart.caption) + "</figure>\n";
  out += "</div>\n<details><summary>Evidence, machine, data and method</summary>\n";
  for (const Section& section : document.details) out += html_of(section);
  out += "</details>\n";
  if (!document.twin_command.empty())
    out += "<p>" + (kBeforeTwinCommand + element("code", document.twin_command)) + "</p>\n";
  return out + "</main>\n</body>\n</html>\n";
}

}  // namespace feedbench

#include "cli/outputs.h"

#include <fcntl.h>
#include <unistd.h>

#include <filesystem>

#include "cli/console.h"
#include "feedbench/core/address.h"
#include "feedbench/core/file.h"
#include "feedbench/report/report.h"
#include "feedbench/result/json.h"

namespace feedbench {

namespace fs = std::filesystem;

void check_output(const std::string& path) {
  if (path.empty() || path == "-") return;
  require_local_output(path);
  std::error_code missing;
  if (fs::is_directory(path, missing)) throw UsageError(path + ": it is a folder");
  const std::string place =
      fs::exists(path, missing) ? fs::path(path) : fs::absolute(path).parent_path();
  if (access(place.c_str(), W_OK) != 0)
    throw UsageError(path + ": cannot write there: " + errno_text(errno));
}

namespace {

void write_output(const std::string& path, const std::string& content) {
  if (path == "-") return console::print(content);
  std::error_code missing;
  const fs::file_status status = fs::symlink_status(path, missing);
  if (!fs::exists(status) || fs::is_regular_file(status))
    return write_file(path, as_bytes(content));
  // A link, a pipe or a device is written through, not replaced.
  const Descriptor file(open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666));
  if (!file) throw_errno(path, "open");
  write_all(file, as_bytes(content), path);
}

}  // namespace

bool try_to_write(const std::string& path, const std::string& content) {
  try {
    write_output(path, content);
    return true;
  } catch (const Error& error) {
    console::say(error.what());
    return false;
  }
}

void Outputs::add_flags(Flags& flags) {
  flags.group("Reports (- is standard output)");
  flags.path("--json", "FILE", json, "everything measured, for report and compare");
  flags.path("--markdown", "FILE", markdown, "for a bug thread");
  flags.path("--html", "FILE", html, "one offline page with charts");
  flags.path("--csv", "FILE", csv, "one row per pass, or per probe");
  flags.path("--prometheus", "FILE", prometheus, "a textfile for node_exporter");
  flags.path("--fio", "FILE", fio, "a fio job that shows the same ceilings");
  flags.path("--svg", "DIR", charts, "the charts, a file each");
  flags.flag("--details", "also print stages, evidence and the machine",
             [this] { details = true; });
  flags.flag("--keep-names", "keep host names and paths in saved reports",
             [this] { keep_names = true; });
}

void Outputs::add_gate(Flags& flags) {
  flags.option(
      "--require", "'KEY>=N'", "exit with 1 unless it holds on every mount; repeatable",
      [this](const std::string& given) { requirements.emplace_back(given); }, true);
}

void Outputs::check(const Requirement::Scope& scope) const {
  for (const Requirement& requirement : requirements) requirement.check_within(scope);
  if (!fio.empty() && !scope.probes)
    throw UsageError("--fio needs the probe, which --no-probe leaves out");
  for (const std::string* path : {&json, &markdown, &html, &csv, &text, &prometheus, &fio})
    check_output(*path);
  require_local_output(charts);
  std::error_code error;
  if (!charts.empty()) fs::create_directories(charts, error);
  if (error) throw UsageError(charts + ": cannot create it: " + error.message());
}

bool Outputs::save(const Result& result) const {
  const Result shown = keep_names ? result : redacted(result);
  bool is_saved = true;
  const auto save_one = [&](const std::string& path, const auto& render) {
    try {
      if (!path.empty()) is_saved = try_to_write(path, render()) && is_saved;
    } catch (const Error& error) {
      console::say(path + ": " + error.what());
      is_saved = false;
    }
  };
  save_one(json, [&] { return to_json_text(shown); });
  save_one(markdown, [&] { return markdown_report(shown); });
  save_one(html, [&] { return html_report(shown); });
  save_one(csv, [&] { return csv_report(shown); });
  save_one(text, [&] { return terminal_report(shown); });
  save_one(prometheus, [&] { return prometheus_report(shown); });
  save_one(fio, [&] { return fio_report(shown); });
  if (charts.empty()) return is_saved;
  for (const Chart& chart : charts_of(shown))
    save_one(charts + "/" + chart.name + ".svg", [&] { return chart.svg; });
  return is_saved;
}

void Outputs::print(const Result& result) const {
  if (json == "-" || markdown == "-" || html == "-" || csv == "-" || prometheus == "-" ||
      fio == "-")
    return;
  const int stream = prints_to_stderr ? STDERR_FILENO : STDOUT_FILENO;
  const std::string report = terminal_report(result, console::has_colour(stream), details);
  prints_to_stderr ? console::print_to_stderr(report) : console::print(report);
}

bool Outputs::passes_gate(const Result& result) const {
  bool passes = true;
  for (const Requirement& requirement : requirements) {
    for (const std::string& line : requirement.failures(result)) console::say(line), passes = false;
  }
  return passes;
}

int Outputs::deliver(const Result& result) const {
  const bool is_saved = save(result);
  print(result);
  return passes_gate(result) && is_saved ? 0 : 1;
}

}  // namespace feedbench

#include "feedbench/report/compare.h"

#include <fmt/format.h>

#include <unistd.h>

#include "cli/commands.h"
#include "cli/console.h"
#include "cli/outputs.h"
#include "feedbench/result/json.h"

namespace feedbench {

int compare_command(const Arguments& arguments) {
  std::vector<std::string> paths;
  std::string markdown;
  std::string json;
  double floor = 0;
  bool keep_names = false;
  Flags flags("compare",
              "Shows B against A: ratios with their uncertainty, and what differs between "
              "the\nmachines and the settings.",
              "feedbench compare before.json after.json --fail-below 0.9");
  flags.positionals("RESULT.json", paths, 2, 1 << 16, "one earlier result or more (A), and then B");
  flags.number("--fail-below", floor, 0, 1e6, "exit with 1 if a figure's B/A is below this");
  flags.path("--markdown", "FILE", markdown, "for a bug thread");
  flags.path("--json", "FILE", json, "for scripts");
  flags.flag("--keep-names", "keep host names and paths", [&] { keep_names = true; });
  if (!flags.parse(arguments)) return 0;
  check_output(markdown);
  check_output(json);

  const auto load = [&](const std::string& path) {
    return keep_names ? load_result(path) : redacted(load_result(path));
  };
  std::vector<Result> baseline(paths.size() - 1);
  std::transform(paths.begin(), paths.end() - 1, baseline.begin(), load);
  paths.erase(paths.begin(), paths.end() - 2);
  const Result& a = baseline.back();
  const Result b = load(paths[1]);
  const Comparison comparison = compare(baseline, b);
  if (comparison.ratios.empty())
    throw UsageError(fmt::format("{} and {} have no figure in common", paths[0], paths[1]));
  bool is_saved = markdown.empty() || try_to_write(markdown, markdown_report(comparison));
  is_saved = (json.empty() || try_to_write(json, to_json_text(comparison))) && is_saved;
  if (markdown != "-" && json != "-")
    console::print(terminal_report(comparison, console::has_colour(STDOUT_FILENO)));

  if (floor > 0 && comparison.ratios[0].is_ceiling && !(a.passes.empty() && b.passes.empty()))
    throw UsageError(
        fmt::format("{} and {} have no load row in common, so --fail-below has nothing to judge",
                    paths[0], paths[1]));
  int status = is_saved ? 0 : 1;
  for (const Ratio& row : comparison.ratios) {
    if (row.ratio >= floor) continue;
    const bool excused = row.within_noise() && floor <= 1;
    console::say(fmt::format("{}: {:.2f} is below {}{}", row.name, row.ratio, floor,
                             excused ? ", but within the noise; use more repetitions" : ""));
    if (!excused) status = 1;
  }
  return status;
}

}  // namespace feedbench

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <nlohmann/json.hpp>

#include "feedbench/core/text.h"
#include "feedbench/report/compare.h"
#include "report/document.h"

namespace feedbench {
namespace {

Document document_of(const Comparison& comparison) {
  Document document{"feedbench comparison", comparison.summary};
  Section ratios{"B against A",
                 {comparison.baselines > 1
                      ? fmt::format("Rows are images/s. A is the median of {} results, and the "
                                    "uncertainty is the 95% interval for one more like them.",
                                    comparison.baselines)
                      : "Rows are images/s. The uncertainty is a 95% interval, from the spread of "
                        "the repetitions."}};
  ratios.table.columns = {{"figure"},    {"A", true}, {"B", true},
                          {"B/A", true}, {"±", true}, {"B is"}};
  for (const Ratio& row : comparison.ratios) {
    const char* outcome = row.within_noise() ? "within noise" : row.ratio < 1 ? "slower" : "faster";
    ratios.table.rows.push_back(
        {row.name, format_count(row.a), format_count(row.b), format_count(row.ratio),
         row.uncertainty ? format_percent(*row.uncertainty) : "unknown", outcome});
  }
  for (const std::string& warning : comparison.warnings)
    ratios.items.push_back("Warning: " + warning);
  document.sections.push_back(std::move(ratios));
  Section differences{"What differs"};
  for (const Difference& fact : comparison.differences)
    differences.items.push_back(fmt::format("{}: A has {}; B has {}.", fact.what, fact.a, fact.b));
  if (differences.items.empty())
    differences.paragraphs = {"Nothing in the machines' descriptions or the settings."};
  document.sections.push_back(std::move(differences));
  for (const auto& [name, verdict] :
       {std::pair("A", &comparison.verdict_a), std::pair("B", &comparison.verdict_b)}) {
    if (!verdict->sentences.empty())
      document.sections.push_back({fmt::format("{}'s own verdict", name),
                                   {fmt::format("{}", fmt::join(verdict->sentences, " "))}});
  }
  return document;
}

}  // namespace

std::string to_json_text(const Comparison& comparison) {
  using Json = nlohmann::json;
  Json json = {{"schema_version", 1},
               {"baselines", comparison.baselines},
               {"summary", comparison.summary},
               {"warnings", comparison.warnings},
               {"bottleneck_a", comparison.verdict_a.bottleneck},
               {"bottleneck_b", comparison.verdict_b.bottleneck},
               {"ratios", Json::array()},
               {"differences", Json::array()}};
  for (const Ratio& row : comparison.ratios)
    json["ratios"].push_back({{"name", row.name},
                              {"a", row.a},
                              {"b", row.b},
                              {"ratio", row.ratio},
                              {"uncertainty", row.uncertainty ? Json(*row.uncertainty) : Json()},
                              {"within_noise", row.within_noise()},
                              {"is_ceiling", row.is_ceiling}});
  for (const Difference& fact : comparison.differences)
    json["differences"].push_back({{"what", fact.what}, {"a", fact.a}, {"b", fact.b}});
  return json.dump(1, ' ', false, Json::error_handler_t::replace) + "\n";
}

std::string terminal_report(const Comparison& comparison, bool colour) {
  return to_terminal(document_of(comparison), colour);
}
std::string markdown_report(const Comparison& comparison) {
  return to_markdown(document_of(comparison));
}

}  // namespace feedbench

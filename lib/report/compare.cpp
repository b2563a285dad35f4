#include "feedbench/report/compare.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <numeric>

#include "feedbench/core/text.h"
#include "report/content.h"

namespace feedbench {
namespace {

// Welch's 95% interval for a ratio of means, from each side's relative spread.
double uncertainty_of(double spread_a, std::size_t count_a, double spread_b, std::size_t count_b) {
  constexpr std::array kStudent = {12.71, 4.30, 3.18, 2.78, 2.57, 2.45, 2.36, 2.31, 2.26, 2.23};
  const double a = ratio(spread_a * spread_a, count_a);
  const double b = ratio(spread_b * spread_b, count_b);
  const double freedom =
      ratio((a + b) * (a + b), ratio(a * a, count_a - 1) + ratio(b * b, count_b - 1));
  const auto index = static_cast<std::size_t>(std::clamp(std::round(freedom), 1.0, 1000.0)) - 1;
  return (index < kStudent.size() ? kStudent[index] : 1.96 + 2.7 / freedom) * std::sqrt(a + b);
}

// The n-th row of this reader and batch size is the one on its n-th mount.
const Case* find_row(const std::vector<Case>& cases, const std::string& reader, int batch,
                     std::size_t nth) {
  for (const Case& row : cases) {
    if (row.typical().reader == reader && row.typical().batch == batch && nth-- == 0) return &row;
  }
  return nullptr;
}

void add_pair(const Case& a, const Case& b, bool name_mount, Comparison& comparison) {
  const Pass& pass = a.typical();
  const std::string readers =
      pass.reader == b.typical().reader ? pass.reader : pass.reader + " / " + b.typical().reader;
  const std::string batches = pass.batch == b.typical().batch
                                  ? std::to_string(pass.batch)
                                  : fmt::format("{} / {}", pass.batch, b.typical().batch);
  Ratio row{fmt::format("{}, batch {}{}", readers, batches, name_mount ? ", " + pass.mount : ""),
            a.images_per_s(), b.images_per_s(), ratio(b.images_per_s(), a.images_per_s())};
  if (a.spread() && b.spread())
    row.uncertainty = uncertainty_of(a.spread().value_or(0), a.passes.size(),
                                     b.spread().value_or(0), b.passes.size());
  comparison.ratios.push_back(std::move(row));
  const std::string warning =
      fmt::format("{} was {} in A and {} in B.", readers, a.cache(), b.cache());
  if (a.cache() != b.cache() &&
      std::count(comparison.warnings.begin(), comparison.warnings.end(), warning) == 0)
    comparison.warnings.push_back(warning);
}

void compare_rows(const Result& a, const Result& b, Comparison& comparison) {
  const std::vector<Case> rows_a = cases_of(a);
  const std::vector<Case> rows_b = cases_of(b);
  std::map<std::pair<std::string, int>, std::size_t> seen;
  for (const Case& row : rows_a) {
    const Pass& pass = row.typical();
    if (const Case* other =
            find_row(rows_b, pass.reader, pass.batch, seen[{pass.reader, pass.batch}]++))
      add_pair(row, *other, has_several_mounts(a), comparison);
  }
  if (!comparison.ratios.empty() || rows_a.empty() || rows_b.empty()) return;
  const bool few_a = rows_a.size() <= rows_b.size();
  const Case& lone = (few_a ? rows_a : rows_b)[0];
  const std::vector<Case>& others = few_a ? rows_b : rows_a;
  const bool any_same_batch = std::any_of(others.begin(), others.end(), [&](const Case& row) {
    return row.typical().batch == lone.typical().batch;
  });
  for (const Case& other : others) {
    if (other.typical().batch == (any_same_batch ? lone : others[0]).typical().batch)
      add_pair(few_a ? lone : other, few_a ? other : lone, false, comparison);
  }
}

void compare_ceilings(const Result& a, const Result& b, Comparison& comparison) {
  for (std::size_t i = 0; i < std::min(a.probes.size(), b.probes.size()); ++i) {
    const Probe& x = a.probes[i];
    const Probe& y = b.probes[i];
    const std::string mount = i == 0 ? "mount" : fmt::format("mount {}", i + 1);
    // Each of these figures is measured over four intervals or more.
    comparison.ratios.push_back({mount + " IOPS", x.iops, y.iops, ratio(y.iops, x.iops),
                                 uncertainty_of(x.iops_spread, 4, y.iops_spread, 4), true});
    comparison.ratios.push_back({mount + " MB/s", x.bytes_per_s / 1e6, y.bytes_per_s / 1e6,
                                 ratio(y.bytes_per_s, x.bytes_per_s),
                                 uncertainty_of(x.bytes_per_s_spread, 4, y.bytes_per_s_spread, 4),
                                 true});
  }
}

void compare_facts(const Result& a, const Result& b, Comparison& comparison) {
  const Fact absent{.value = "none"};
  std::vector<std::pair<Fact, Fact>> pairs;
  for (const Fact& fact : facts_of(a)) pairs.emplace_back(fact, absent);
  for (const Fact& fact : facts_of(b)) {
    auto found = std::find_if(pairs.begin(), pairs.end(),
                              [&](const auto& pair) { return pair.first.name == fact.name; });
    if (found == pairs.end()) found = pairs.insert(found, {{fact.name, absent.value}, absent});
    found->second = fact;
  }
  const auto differ = [](double x, double y) { return std::abs(x - y) > 0.2 * std::max(x, y); };
  const auto megapixels = [](const Result& one) { return one.data->mean_megapixels.value_or(0); };
  const bool other_data =
      a.data && b.data &&
      (a.data->format != b.data->format || a.data->synthetic != b.data->synthetic ||
       differ(a.data->mean_bytes, b.data->mean_bytes) ||
       differ(std::midpoint(megapixels(a), megapixels(b)), megapixels(b)) ||
       (!a.data->synthetic &&
        differ(static_cast<double>(a.data->samples), static_cast<double>(b.data->samples))));
  for (const auto& [of_a, of_b] : pairs) {
    if (of_a.value == of_b.value || ((of_a.is_sampled || of_b.is_sampled) && !other_data)) continue;
    comparison.differences.push_back({of_a.name, of_a.value, of_b.value});
    if (of_a.work != of_b.work)
      comparison.warnings.push_back(
          fmt::format("The {} differs, so this is not the same work.", lower_case(of_a.name)));
  }
}

void summarise(Comparison& comparison) {
  if (comparison.ratios.empty()) return;
  const Ratio& first = comparison.ratios[0];
  if (first.within_noise()) {
    comparison.summary = {fmt::format("A and B are the same within the noise ({}).", first.name)};
    return;
  }
  const bool b_slower = first.ratio < 1;
  comparison.summary = {fmt::format("{} is {} times as fast as {} ({}).", b_slower ? "A" : "B",
                                    format_count(b_slower ? ratio(1, first.ratio) : first.ratio),
                                    b_slower ? "B" : "A", first.name)};
  const Verdict& slower = b_slower ? comparison.verdict_b : comparison.verdict_a;
  if (!slower.sentences.empty())
    comparison.summary.push_back(
        fmt::format("Why {} is slower: {}", b_slower ? "B" : "A", slower.sentences[0]));
}

Document document_of(const Comparison& comparison) {
  Document document{"feedbench comparison", comparison.summary};
  Section ratios{"B against A",
                 {"Rows are images/s. The uncertainty is a 95% interval, from the spread of the "
                  "repetitions."}};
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

bool Ratio::within_noise() const {
  // Repetitions within one run vary less than runs do, so nothing under 3% counts.
  return std::max(ratio, feedbench::ratio(1, ratio)) - 1 <=
             std::max(uncertainty.value_or(0), 0.03) &&
         (ratio > 0 || a == b);
}

Comparison compare(const Result& a, const Result& b) {
  Comparison comparison;
  comparison.verdict_a = a.verdict;
  comparison.verdict_b = b.verdict;
  compare_rows(a, b, comparison);
  compare_ceilings(a, b, comparison);
  compare_facts(a, b, comparison);
  summarise(comparison);
  const Result& slower = !comparison.ratios.empty() && comparison.ratios[0].ratio < 1 ? b : a;
  if (comparison.summary.size() > 1 && !slower.advice.empty()) {
    // The first that leaves the data on disk suits a data set of any size.
    const auto on_disk =
        std::find_if(slower.advice.begin(), slower.advice.end(), [](const Advice& advice) {
          return find_named<ChangeKind>(advice.kind) != ChangeKind::memory &&
                 find_named<LoaderKind>(advice.loader) != LoaderKind::pytorch;
        });
    const Advice& best = on_disk != slower.advice.end() ? *on_disk : slower.advice[0];
    comparison.summary.push_back(
        fmt::format("What to do there: {}{}.", best.change,
                    best.images_per_s
                        ? fmt::format(" ({} {} images/s)", best.measured ? "measured" : "predicted",
                                      format_count(*best.images_per_s))
                        : ""));
  }
  return comparison;
}

std::string terminal_report(const Comparison& comparison, bool colour) {
  return to_terminal(document_of(comparison), colour);
}
std::string markdown_report(const Comparison& comparison) {
  return to_markdown(document_of(comparison));
}

}  // namespace feedbench

#include "feedbench/report/compare.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <numeric>
#include <set>

#include "feedbench/core/text.h"
#include "feedbench/result/json.h"
#include "report/content.h"

namespace feedbench {
namespace {

// Student's t for a two-sided 95% interval.
double student_factor(double freedom) {
  constexpr std::array kStudent = {12.71, 4.30, 3.18, 2.78, 2.57, 2.45, 2.36, 2.31, 2.26, 2.23};
  const auto index = static_cast<std::size_t>(std::clamp(std::round(freedom), 1.0, 1000.0)) - 1;
  return index < kStudent.size() ? kStudent[index] : 1.96 + 2.7 / freedom;
}

// Welch's 95% interval for a ratio of means, from each side's relative spread.
double uncertainty_of(double spread_a, std::size_t count_a, double spread_b, std::size_t count_b) {
  const double a = ratio(spread_a * spread_a, count_a);
  const double b = ratio(spread_b * spread_b, count_b);
  const double freedom =
      ratio((a + b) * (a + b), ratio(a * a, count_a - 1) + ratio(b * b, count_b - 1));
  return student_factor(freedom) * std::sqrt(a + b);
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
    // These have no spread of their own, and vary about as reading does.
    const auto add_written = [&](const char* name, std::optional<double> of_a,
                                 std::optional<double> of_b, double unit) {
      if (of_a && of_b)
        comparison.ratios.push_back({mount + name, *of_a / unit, *of_b / unit, ratio(*of_b, *of_a),
                                     uncertainty_of(x.iops_spread, 4, y.iops_spread, 4), true});
    };
    add_written(" write IOPS", x.write_iops, y.write_iops, 1);
    add_written(" write MB/s", x.write_bytes_per_s, y.write_bytes_per_s, 1e6);
    if (x.fsync_ms_p50 && y.fsync_ms_p50)
      add_written(" fsyncs/s", ratio(1e3, *x.fsync_ms_p50), ratio(1e3, *y.fsync_ms_p50), 1);
  }
}

// Those that no Fact shows.
void compare_settings(const Result& a, const Result& b, Comparison& comparison) {
  if (!a.workload || !b.workload) return;
  if (a.workload->name != b.workload->name)
    comparison.differences.push_back({"Workload",
                                      a.workload->name.empty() ? "none" : a.workload->name,
                                      b.workload->name.empty() ? "none" : b.workload->name});
  const std::set<std::string> shown = {"decoder",
                                       "threads",
                                       "cache",
                                       "shuffle_buffer",
                                       "width",
                                       "height",
                                       "fit",
                                       "dtype",
                                       "layout",
                                       "crop_share",
                                       "cpu_ms_per_image",
                                       "step_ms",
                                       "step_images_per_s",
                                       "augment"};
  const auto of_b = texts_by_key(b.workload->settings);
  const auto or_default = [](const std::string& text) {
    return text.empty() || text == "[]" ? "the default" : text;
  };
  for (const auto& [key, text] : texts_by_key(a.workload->settings)) {
    if (!shown.contains(key) && text != of_b.at(key))
      comparison.differences.push_back(
          {"The setting " + key, or_default(text), or_default(of_b.at(key))});
  }
}

// `each` has the comparison of one earlier result with B. What none of the others has stays as it
// is.
Comparison merged(const std::vector<Comparison>& each) {
  Comparison all = each.back();
  all.baselines = each.size();
  for (Ratio& row : all.ratios) {
    std::vector<double> earlier;
    for (const Comparison& one : each) {
      if (const auto same = std::ranges::find(one.ratios, row.name, &Ratio::name);
          same != one.ratios.end())
        earlier.push_back(same->a);
    }
    if (earlier.size() < 2) continue;
    const auto count = static_cast<double>(earlier.size());
    row.a = median_of(earlier);
    row.ratio = ratio(row.b, row.a);
    // Where one more result would fall.
    row.uncertainty =
        student_factor(count - 1) * relative_spread(earlier) * std::sqrt(1 + 1 / count);
  }
  for (const Comparison& one : each) {
    for (const Difference& fact : one.differences) {
      if (std::ranges::count(all.differences, fact) == 0) all.differences.push_back(fact);
    }
    for (const std::string& warning : one.warnings) {
      if (std::ranges::count(all.warnings, warning) == 0) all.warnings.push_back(warning);
    }
  }
  return all;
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
  const bool are_twins =
      a.workload && b.workload && a.workload->data && a.workload->data == b.workload->data;
  const bool other_data =
      a.data && b.data && !are_twins &&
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

std::string how_much_faster(const Ratio& row) {
  const bool b_slower = row.ratio < 1;
  return fmt::format("{} is {} times as fast as {} ({}).", b_slower ? "A" : "B",
                     format_count(b_slower ? ratio(1, row.ratio) : row.ratio), b_slower ? "B" : "A",
                     row.name);
}

void explain(const Result& slower, const char* name, Comparison& comparison) {
  const Verdict& verdict = slower.verdict;
  const auto by_rule = std::ranges::find(verdict.statements, verdict.rule, &Statement::id);
  const auto place = static_cast<std::size_t>(
      by_rule == verdict.statements.end() ? 0 : by_rule - verdict.statements.begin());
  if (place >= verdict.sentences.size()) return;
  comparison.summary.push_back(fmt::format("Why {} is slower: {}", name, verdict.sentences[place]));
  if (slower.advice.empty()) return;
  // The first that leaves the data on disk suits a data set of any size.
  const auto on_disk = std::ranges::find_if(slower.advice, [](const Advice& advice) {
    return find_named<ChangeKind>(advice.kind) != ChangeKind::memory &&
           find_named<LoaderKind>(advice.loader) != LoaderKind::pytorch;
  });
  const Advice& best = on_disk != slower.advice.end() ? *on_disk : slower.advice[0];
  comparison.summary.push_back(fmt::format(
      "What to do there: {}{}.", best.change,
      best.images_per_s ? fmt::format(" ({} {} images/s)", best.measured ? "measured" : "predicted",
                                      format_count(*best.images_per_s))
                        : ""));
}

// By the first figure, and by the worst fall or else the best gain among the others.
void summarise(const Result& a, const Result& b, Comparison& comparison) {
  if (comparison.ratios.empty()) return;
  const Ratio& first = comparison.ratios[0];
  std::vector<Ratio> changed;
  std::ranges::copy_if(comparison.ratios, std::back_inserter(changed),
                       [](const Ratio& row) { return !row.within_noise(); });
  if (changed.empty()) {
    comparison.summary = {"A and B are the same within the noise, in every figure."};
    return;
  }
  const auto [lowest, highest] = std::ranges::minmax(changed, {}, &Ratio::ratio);
  const Ratio& extreme = lowest.ratio < 1 ? lowest : highest;
  if (first.within_noise()) {
    comparison.summary = {
        how_much_faster(extreme),
        fmt::format("In {} they do not differ by more than the noise.", first.name)};
    return;
  }
  comparison.summary = {how_much_faster(first)};
  explain(first.ratio < 1 ? b : a, first.ratio < 1 ? "B" : "A", comparison);
  if (extreme.name != first.name && extreme.ratio < 1)
    comparison.summary.push_back("The largest fall: " + how_much_faster(extreme));
}

}  // namespace

bool Ratio::within_noise() const {
  // Repetitions within one run vary less than runs do, so nothing under 3% counts.
  return std::max(ratio, feedbench::ratio(1, ratio)) - 1 <=
             std::max(uncertainty.value_or(0), 0.03) &&
         (ratio > 0 || a == b);
}

Comparison compare(const Result& a, const Result& b) { return compare(std::vector{a}, b); }

Comparison compare(const std::vector<Result>& baseline, const Result& b) {
  if (baseline.empty()) throw UsageError("a comparison needs an earlier result");
  std::vector<Comparison> each;
  for (const Result& a : baseline) {
    Comparison& one = each.emplace_back(Comparison{.verdict_a = a.verdict, .verdict_b = b.verdict});
    compare_rows(a, b, one);
    compare_ceilings(a, b, one);
    compare_facts(a, b, one);
    compare_settings(a, b, one);
  }
  Comparison comparison = merged(each);
  summarise(baseline.back(), b, comparison);
  return comparison;
}

}  // namespace feedbench

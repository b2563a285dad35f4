#include "feedbench/report/requirement.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "feedbench/core/text.h"
#include "feedbench/result/json.h"

namespace feedbench {
namespace {

std::optional<double> parse_bound(std::string_view text) {
  if (text == "true" || text == "false") return text == "true" ? 1 : 0;
  const std::size_t thousands = text.empty() ? 0 : std::string_view("kMGT").find(text.back()) + 1;
  const auto number = parse_number<double>(text.substr(0, text.size() - (thousands > 0 ? 1 : 0)));
  if (!number || !std::isfinite(*number)) return std::nullopt;
  return *number * std::pow(1000, thousands);
}

// Those that hold the data, and not those that only got copies in another form.
std::vector<std::string> judged_mounts(const Result& result) {
  std::vector<std::string> mounts;
  for (const Pass* row : first_rows_by_mount(result)) mounts.push_back(row->mount);
  for (const Mount& mount : result.mounts) {
    const bool is_given = !mount.folder_numbers.empty() ||
                          (result.passes.empty() && result.probe_of(mount.label) != nullptr);
    if (is_given && std::ranges::count(mounts, mount.label) == 0) mounts.push_back(mount.label);
  }
  return mounts;
}

}  // namespace

Requirement::Requirement(const std::string& text) : text_(text) {
  const std::size_t start = std::min(text.find_first_of("<>="), text.size());
  const std::size_t end = std::min(text.find_first_not_of("<>=", start), text.size());
  key_ = trim(text.substr(0, start));
  relation_ = text.substr(start, end - start);
  const auto bound = parse_bound(trim(std::string_view(text).substr(end)));
  if (!bound || std::ranges::count(std::array<std::string_view, 6>{">=", "<=", ">", "<", "=", "=="},
                                   relation_) == 0)
    throw UsageError("'" + text +
                     "' is not of the form KEY>=N or KEY<=N; in a shell it needs quotes");
  bound_ = *bound;
  if (figures_by_key(StorageVerdict()).contains(key_)) {
    owner_ = Owner::storage;
  } else if (figures_by_key(Probe()).contains(key_)) {
    owner_ = Owner::probe;
  } else if (!figures_by_key(Pass()).contains(key_)) {
    throw UsageError("unknown key '" + key_ +
                     "': use a figure of the JSON's verdict.storage, probes or benchmarks, "
                     "such as accelerators_fed, passes, iops, bytes_per_s, write_iops, "
                     "fsync_ms_p50 or images_per_s");
  }
}

void Requirement::check_within(const Scope& scope) const {
  const auto needs = [&](bool is_met, const char* what) {
    if (!is_met) throw UsageError(fmt::format("{} is measured only {}", key_, what));
  };
  needs(owner_ == Owner::probe || scope.rows, "by 'feedbench run'");
  needs(owner_ != Owner::probe || scope.probes, "by the probe, which --no-probe leaves out");
  needs(scope.writes || !(key_.starts_with("write_") || key_.starts_with("fsync_")),
        "by 'feedbench probe --write'");
  needs(scope.accelerator || (owner_ != Owner::storage && !key_.starts_with("accelerator_")),
        "with --accelerator or --step-ms");
}

Figure Requirement::figure_on(const Result& result, const std::string& mount) const {
  for (const StorageVerdict& storage : storage_by_mount(result)) {
    if (owner_ == Owner::storage && storage.mount == mount) return figures_by_key(storage)[key_];
  }
  for (const Pass* row : first_rows_by_mount(result)) {
    if (owner_ == Owner::row && row->mount == mount) return figures_by_key(*row)[key_];
  }
  const Probe* probe = result.probe_of(mount);
  const Mount* facts = result.mount_of(mount);
  // What a cache answered says nothing of the storage.
  const bool is_of_storage = probe != nullptr && (!probe->cached || key_ == "cached" ||
                                                  (facts != nullptr && facts->is_memory()));
  return owner_ == Owner::probe && is_of_storage ? figures_by_key(*probe)[key_] : Figure();
}

bool Requirement::holds(double value) const {
  return (value == bound_ && relation_.ends_with('=')) || (value > bound_ && relation_[0] == '>') ||
         (value < bound_ && relation_[0] == '<');
}

std::vector<std::string> Requirement::failures(const Result& result) const {
  const std::vector<std::string> mounts = judged_mounts(result);
  if (mounts.empty()) return {text_ + " does not hold: no mount was measured"};
  std::vector<std::string> lines;
  for (const std::string& mount : mounts) {
    const Figure figure = figure_on(result, mount);
    std::optional<double> value;
    if (const auto* number = std::get_if<double>(&figure.value)) value = *number;
    if (const auto* flag = std::get_if<bool>(&figure.value)) value = *flag ? 1 : 0;
    if (!value || !holds(*value))
      lines.push_back(fmt::format("{} does not hold on {}: it is {}", text_, mount,
                                  value ? format_count(*value) : "unknown"));
  }
  return lines;
}

}  // namespace feedbench

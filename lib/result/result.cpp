#include "feedbench/result/result.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "feedbench/decode/decoder.h"

namespace feedbench {
namespace {

template <class Item, class Test>
const Item* find(const std::vector<Item>& items, Test test) {
  const auto found = std::find_if(items.begin(), items.end(), test);
  return found == items.end() ? nullptr : &*found;
}

void add(std::optional<double>& sum, const std::optional<double>& part) {
  sum = sum && part ? std::optional(*sum + *part) : std::nullopt;
}

}  // namespace

const Histogram& Pass::stage(Stage which) const {
  static const Histogram none;
  const auto found = stages.find(name_of(which));
  return found == stages.end() ? none : found->second;
}

double Pass::busy(Stage which) const {
  const int consumers = std::max(1, static_cast<int>(ranks.size()));
  const int lanes = which == Stage::open || which == Stage::read ? depth
                    : which == Stage::wait_batch                 ? consumers
                                                                 : threads_used;
  return ratio(stage(which).total_seconds(), seconds * lanes);
}

double Pass::working_share() const {
  return std::min(busy(Stage::unpack) + busy(Stage::decode) + busy(Stage::resize), 1.0);
}

bool Pass::decodes() const { return decodes_images(decoder); }

std::string Pass::name() const {
  return fmt::format("{}/{}/batch:{}/mount:{}", role, reader, batch, mount);
}

const Probe* Result::probe_of(const std::string& mount) const {
  return find(probes, [&](const Probe& probe) { return probe.mount == mount; });
}

const Mount* Result::mount_of(const std::string& label) const {
  return find(mounts, [&](const Mount& mount) { return mount.label == label; });
}

Capabilities Result::capabilities_of(const std::string& mount) const {
  const Mount* found = mount_of(mount);
  return found != nullptr ? found->capabilities : Capabilities();
}

const Conversion* Result::conversion_of(const std::string& reader, const std::string& mount) const {
  return find(conversions,
              [&](const Conversion& c) { return c.reader == reader && c.mount == mount; });
}

const Pass* Result::diagnostic(PassRole role, const std::string& reader,
                               const std::string& mount) const {
  return find(passes, [&](const Pass& p) {
    return p.has_role(role) && p.reader == reader && p.mount == mount;
  });
}

double relative_spread(const std::vector<double>& values) {
  if (values.size() < 2) return 0;
  const double mean = ratio(std::accumulate(values.begin(), values.end(), 0.0), values.size());
  double squares = 0;
  for (const double value : values) squares += (value - mean) * (value - mean);
  return ratio(std::sqrt(ratio(squares, values.size() - 1)), mean);
}

double median_of(const std::vector<double>& values) {
  std::vector<double> sorted = values;
  std::sort(sorted.begin(), sorted.end());
  return (sorted[(sorted.size() - 1) / 2] + sorted[sorted.size() / 2]) / 2;
}

std::optional<double> Case::spread() const {
  if (passes.size() < 2) return std::nullopt;
  std::vector<double> rates(passes.size());
  std::transform(passes.begin(), passes.end(), rates.begin(),
                 [](const Pass* pass) { return pass->images_per_s(); });
  return relative_spread(rates);
}

std::string Case::cache() const {
  const std::string& label = typical().cache;
  return std::all_of(passes.begin(), passes.end(),
                     [&](const Pass* pass) { return pass->cache == label; })
             ? label
             : name_of(CacheState::mixed);
}

std::vector<Case> cases_of(const Result& result) {
  std::vector<Case> cases;
  std::map<std::string, std::size_t> places;
  for (const Pass& pass : result.passes) {
    if (!pass.has_role(PassRole::load)) continue;
    const auto [place, is_new] = places.try_emplace(pass.name(), cases.size());
    if (is_new) cases.emplace_back();
    cases[place->second].passes.push_back(&pass);
  }
  for (Case& row : cases) {
    std::stable_sort(row.passes.begin(), row.passes.end(), [](const Pass* a, const Pass* b) {
      return a->images_per_s() < b->images_per_s();
    });
  }
  return cases;
}

std::vector<const Pass*> first_rows_by_mount(const Result& result) {
  std::vector<const Pass*> rows;
  for (const Case& row : cases_of(result)) {
    const Pass& pass = row.typical();
    if (rows.empty() || (pass.reader == rows[0]->reader && pass.batch == rows[0]->batch))
      rows.push_back(&pass);
  }
  return rows;
}

std::vector<StorageVerdict> storage_by_mount(const Result& result) {
  const Verdict& verdict = result.verdict;
  return verdict.ranking.empty() && verdict.storage ? std::vector{*verdict.storage}
                                                    : verdict.ranking;
}

Checkpoint typical_of(std::vector<Checkpoint> checkpoints) {
  std::ranges::sort(checkpoints, {}, &Checkpoint::bytes_per_s);
  return checkpoints.at((checkpoints.size() - 1) / 2);
}

Pass merge_ranks(const std::vector<Pass>& ranks) {
  Pass all = ranks.at(0);
  if (ranks.size() == 1) return all;
  all.timeline.clear();
  for (std::size_t rank = 0; rank < ranks.size(); ++rank) {
    const Pass& pass = ranks[rank];
    all.ranks.push_back({static_cast<int>(rank), pass.images, pass.seconds, pass.images_per_s()});
    if (rank == 0) continue;
    for (const auto count : {&Pass::images, &Pass::skipped, &Pass::batches, &Pass::encoded_bytes,
                             &Pass::bytes_read, &Pass::files_opened}) {
      all.*count += pass.*count;
    }
    for (const auto amount : {&Pass::cpu_seconds, &Pass::usable_cpus, &Pass::other_cpus}) {
      all.*amount += pass.*amount;
    }
    for (const auto longest : {&Pass::seconds, &Pass::first_batch_ms, &Pass::throttled_seconds})
      all.*longest = std::max(all.*longest, pass.*longest);
    for (const auto largest : {&Pass::stall_seconds, &Pass::fetcher_busy, &Pass::lock_wait_share})
      all.*largest = std::max(all.*largest, pass.*largest);
    all.is_cut = all.is_cut || pass.is_cut;
    all.threads_used += pass.threads_used;
    all.depth += pass.depth;
    for (const auto& [name, histogram] : pass.stages) all.stages[name].merge(histogram);
    for (const auto& [name, count] : pass.nfs_rpcs) all.nfs_rpcs[name] += count;
    for (const auto known :
         {&Pass::storage_bytes, &Pass::storage_operations, &Pass::requests, &Pass::retries,
          &Pass::refusals, &Pass::frames_decoded, &Pass::other_bytes, &Pass::other_operations})
      add(all.*known, pass.*known);
    if (pass.images > 0 && pass.cache != all.cache) all.cache = name_of(CacheState::mixed);
    if (pass.accelerator_utilization) {
      all.accelerator_utilization =
          std::min(all.accelerator_utilization.value_or(1), *pass.accelerator_utilization);
    }
  }
  return all;
}

}  // namespace feedbench

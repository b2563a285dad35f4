#include "feedbench/loader/plan.h"

#include <algorithm>
#include <numeric>

#include "feedbench/core/arithmetic.h"
#include "feedbench/core/error.h"
#include "feedbench/core/parallel.h"
#include "feedbench/core/random.h"
#include "feedbench/readers/scan.h"

namespace feedbench {
namespace {

// A stream that is counted and turns out to be empty has nothing left to read.
bool is_uncounted(const Unit& unit) { return unit.records == 0 && unit.size > 0; }

}  // namespace

std::optional<std::uint64_t> total_records(std::span<const Unit> units) {
  if (std::any_of(units.begin(), units.end(), is_uncounted)) return std::nullopt;
  return std::accumulate(units.begin(), units.end(), std::uint64_t{0},
                         [](std::uint64_t sum, const Unit& unit) { return sum + unit.records; });
}

std::uint64_t total_reads(std::span<const Unit> units) {
  std::uint64_t reads = 0;
  for (const Unit& unit : units)
    reads += unit.kind == Unit::Kind::stream ? divide_up(unit.size, kStreamChunkBytes) : 1;
  return reads;
}

Plan make_plan(std::span<const Unit> units, const PlanOptions& options) {
  if (options.rank < 0 || options.rank >= options.world_size) {
    throw UsageError("the rank must be at least 0 and below the world size");
  }
  if (options.worker < 0 || options.worker >= options.workers)
    throw UsageError("the worker must be at least 0 and below the number of workers");
  if (options.clip == 0 || options.worker_batch == 0)
    throw UsageError("a clip or a batch must have 1 record or more");
  Plan plan{.mixes_groups = options.shuffle};
  plan.seed = mix_seed(options.seed, options.epoch);
  plan.units.resize(units.size());
  std::iota(plan.units.begin(), plan.units.end(), 0U);
  if (options.shuffle) Random(plan.seed).shuffle(plan.units);
  if (options.world_size == 1 && options.workers == 1) return plan;

  const auto rank = static_cast<std::uint64_t>(options.rank);
  const auto ranks = static_cast<std::uint64_t>(options.world_size);
  const auto worker = static_cast<std::uint64_t>(options.worker);
  const auto workers = static_cast<std::uint64_t>(options.workers);
  plan.fill_up = options.equal_shares && ranks > 1;
  const std::vector<std::uint32_t> order = std::move(plan.units);
  plan.units.clear();
  const auto total = total_records(units);
  if (!total) {
    if (plan.fill_up) throw UsageError("equal shares of streams need count_records first");
    for (std::size_t i = rank + worker * ranks; i < order.size(); i += ranks * workers)
      plan.units.push_back(order[i]);
    return plan;
  }

  const std::uint64_t clips = *total / options.clip;
  const std::uint64_t own_begin = clips * rank / ranks;
  const std::uint64_t own_end = clips * (rank + 1) / ranks;
  const std::uint64_t share = plan.fill_up ? divide_up(clips, ranks) : own_end - own_begin;
  const auto start_of = [&](std::uint64_t part) {
    const std::uint64_t batches = divide_up(share, options.worker_batch) * part / workers;
    return (own_begin + std::min(share, batches * options.worker_batch)) * options.clip;
  };
  const std::uint64_t begin = start_of(worker);
  const std::uint64_t end = start_of(worker + 1);
  plan.records = end - begin;
  plan.padding = end - std::clamp(own_end * options.clip, begin, end);
  std::uint64_t passed = 0;
  for (std::size_t i = 0; plan.records > 0 && passed < end; ++i) {
    const std::uint32_t unit = order[i % order.size()];
    if (passed + units[unit].records > begin) {
      if (plan.units.empty()) plan.first_record = begin - passed;
      plan.units.push_back(unit);
    }
    passed += units[unit].records;
  }
  return plan;
}

std::vector<Unit> count_records(const Reader& reader) {
  return count_records(reader, *store_of(reader));
}

std::vector<Unit> count_records(const Reader& reader, const Store& store) {
  std::vector<Unit> units(reader.units().begin(), reader.units().end());
  constexpr int kFewestFarThreads = 8;
  const int threads = std::max(default_threads(), store.meter() != nullptr ? kFewestFarThreads : 1);
  parallel_for(units.size(), threads, [&](std::size_t i) {
    if (!is_uncounted(units[i])) return;
    scan_unit(reader, store, i, [&](const std::vector<Record>& records, std::uint64_t /*bytes*/) {
      for (const Record& record : records) units[i].records += record.notice ? 0 : 1;
      return true;
    });
    if (units[i].records == 0) units[i].size = 0;
  });
  return units;
}

}  // namespace feedbench

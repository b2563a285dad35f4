#include "feedbench/loader/plan.h"

#include <algorithm>
#include <numeric>

#include "feedbench/core/arithmetic.h"
#include "feedbench/core/error.h"
#include "feedbench/core/random.h"
#include "feedbench/core/text.h"
#include "feedbench/readers/scan.h"

namespace feedbench {
namespace {

// A stream that is counted and turns out to be empty has nothing left to read.
bool is_uncounted(const Unit& unit) { return unit.records == 0 && unit.size > 0; }

// Fewer would leave a rank or a worker with few of the classes of a set that is stored by class.
constexpr std::uint64_t kFewestSlicesOfRank = 256;
constexpr std::uint64_t kFewestSlicesOfWorker = 64;

// Of the records or clips of several units, in some order.
struct Stretch {
  std::uint64_t begin;
  std::uint64_t end;
};

struct UnitSlice {
  std::uint32_t unit;
  Slice slice;
};

using Slices = std::vector<UnitSlice>;

template <class Item>
std::vector<Item> every_nth(const std::vector<Item>& all, std::size_t first, std::size_t step) {
  std::vector<Item> chosen;
  for (std::size_t i = first; i < all.size(); i += step) chosen.push_back(all[i]);
  return chosen;
}

// Returns whether there were fewer than `wanted`, and any could be cut.
bool cut_finer(Slices& slices, std::uint64_t wanted) {
  if (slices.empty() || slices.size() >= wanted) return false;
  const std::uint64_t most_each = divide_up(wanted, slices.size());
  Slices finer;
  for (const auto& [unit, whole] : slices) {
    const std::uint64_t count = std::min<std::uint64_t>(most_each, whole.records);
    const auto start_of = [&, records = whole.records](std::uint64_t part) {
      return static_cast<std::uint32_t>(records * part / count);
    };
    for (std::uint64_t part = 0; part < count; ++part)
      finer.push_back({unit, {whole.first + start_of(part), start_of(part + 1) - start_of(part)}});
  }
  finer.swap(slices);
  return slices.size() > finer.size();
}

// Past the end of `all`, it goes on from the start.
Slices slices_in(const Slices& all, Stretch records) {
  Slices inside;
  std::uint64_t passed = 0;
  for (std::size_t i = 0; records.begin < records.end && passed < records.end; ++i) {
    const auto& [unit, slice] = all[i % all.size()];
    const std::uint64_t begin = std::max(passed, records.begin);
    const std::uint64_t end = std::min(passed + slice.records, records.end);
    if (begin < end) {
      inside.push_back({unit,
                        {static_cast<std::uint32_t>(slice.first + begin - passed),
                         static_cast<std::uint32_t>(end - begin)}});
    }
    passed += slice.records;
  }
  return inside;
}

// Batch number N of a share is that of worker N modulo their number.
Stretch part_of_worker(std::uint64_t share, const PlanOptions& options) {
  const auto workers = static_cast<std::uint64_t>(options.workers);
  const std::uint64_t batch = options.worker_batch * options.clip;
  const std::uint64_t batches = divide_up(share, batch);
  const auto start_of = [&](std::uint64_t worker) {
    const std::uint64_t before = batches / workers * worker + std::min(worker, batches % workers);
    const bool follows_the_last = batches > 0 && worker > (batches - 1) % workers;
    return before * batch - (follows_the_last ? batches * batch - share : 0);
  };
  return {start_of(options.worker), start_of(options.worker + 1)};
}

// A plan that is only trimmed at its two ends needs no slices.
void set_units(Plan& plan, const Slices& slices, std::span<const Unit> units) {
  bool needs_slices = false;
  for (std::size_t i = 0; i < slices.size(); ++i) {
    const auto& [unit, slice] = slices[i];
    plan.units.push_back(unit);
    needs_slices = needs_slices || (i > 0 && slice.first > 0) ||
                   (i + 1 < slices.size() && slice.first + slice.records < units[unit].records);
  }
  if (needs_slices) {
    for (const UnitSlice& one : slices) plan.slices.push_back(one.slice);
  } else if (!slices.empty()) {
    plan.first_record = slices[0].slice.first;
  }
}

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
  const auto rank = static_cast<std::uint64_t>(options.rank);
  const auto ranks = static_cast<std::uint64_t>(options.world_size);
  Plan plan{.seed = mix_seed(options.seed, options.epoch),
            .fill_up = options.equal_shares && ranks > 1,
            .mixes_groups = options.shuffle,
            .shuffle_bytes = options.shuffle ? options.shuffle_bytes.value_or(0) : 0};
  const std::uint64_t share_seed = ranks == 1
                                       ? plan.seed
                                       : mix_seed(options.share_seed.value_or(options.seed),
                                                  options.share_epoch.value_or(options.epoch));
  const bool is_reordered = options.shuffle && share_seed != plan.seed;
  const auto total = total_records(units);
  if (!total && plan.fill_up) throw UsageError("equal shares of streams need count_records first");
  if (!total || (ranks == 1 && options.workers == 1)) {
    std::vector<std::uint32_t> order(units.size());
    std::iota(order.begin(), order.end(), 0U);
    if (options.shuffle) Random(share_seed).shuffle(order);
    order = every_nth(order, rank, ranks);
    if (is_reordered) Random(plan.seed).shuffle(order);
    plan.units = every_nth(order, options.worker, options.workers);
    return plan;
  }

  const bool may_cut = options.shuffle && options.slices_ranges;
  Slices all;
  for (std::uint32_t unit = 0; unit < units.size(); ++unit)
    all.push_back({unit, {0, units[unit].records}});
  if (may_cut && ranks > 1) cut_finer(all, kFewestSlicesOfRank * ranks);
  if (options.shuffle) Random(share_seed).shuffle(all);

  const std::uint64_t clips = *total / options.clip;
  const auto start_of = [&](std::uint64_t one) {
    return (plan.fill_up ? divide_up(clips, ranks) * one : clips * one / ranks) * options.clip;
  };
  const std::uint64_t begin = start_of(rank);
  const std::uint64_t end = start_of(rank + 1);
  const std::uint64_t unpadded_end = std::clamp(clips * options.clip, begin, end);
  Slices share = slices_in(all, {begin, unpadded_end});
  const bool is_cut_for_workers =
      may_cut && options.workers > 1 &&
      cut_finer(share, std::max(kFewestSlicesOfWorker, options.worker_batch) * options.workers);
  if (is_reordered || is_cut_for_workers) Random(mix_seed(plan.seed, rank)).shuffle(share);
  for (const UnitSlice& repeat : slices_in(all, {unpadded_end, end})) share.push_back(repeat);

  const Stretch part = part_of_worker(end - begin, options);
  plan.records = part.end - part.begin;
  plan.padding = part.end - std::clamp(unpadded_end - begin, part.begin, part.end);
  set_units(plan, slices_in(share, part), units);
  return plan;
}

std::vector<Unit> count_records(const Reader& reader, const Store& store,
                                const std::function<void()>& on_wait) {
  std::vector<Unit> units(reader.units().begin(), reader.units().end());
  std::vector<std::size_t> streams;
  std::vector<std::string> paths;
  for (std::size_t unit = 0; unit < units.size(); ++unit) {
    if (!is_uncounted(units[unit])) continue;
    streams.push_back(unit);
    paths.push_back(reader.path(unit));
  }
  const auto count = [&](std::size_t i, const std::stop_token& stop) {
    std::uint32_t counted = 0;
    scan_unit(
        reader, store, streams[i],
        [&](std::span<const Record> records, std::uint64_t /*read_bytes*/) {
          counted += static_cast<std::uint32_t>(records.size());
          return !stop.stop_requested();
        },
        [&](const Gap& gap) { counted += gap.is_loss ? 1 : 0; });
    return std::to_string(counted);
  };
  const auto counts = scan_once(store, paths, reader.counting_recipe(), count, on_wait);
  for (std::size_t i = 0; i < streams.size(); ++i) {
    Unit& unit = units[streams[i]];
    unit.records = parse_number<std::uint32_t>(counts[i]).value_or(0);
    if (unit.records == 0) unit.size = 0;
  }
  return units;
}

}  // namespace feedbench

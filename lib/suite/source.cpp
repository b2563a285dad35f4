#include "suite/source.h"

#include <algorithm>

#include "feedbench/core/arithmetic.h"
#include "feedbench/host/page_cache.h"
#include "feedbench/readers/groups.h"
#include "feedbench/readers/masks.h"
#include "feedbench/readers/scan.h"

namespace feedbench {
namespace {

// Takes the heads of a few shards, and not one whole shard, since shards differ.
void sample_streams(Plan& plan, std::span<const Unit> units, double bytes, double record_bytes) {
  const double spread_out =
      bytes / static_cast<double>(std::clamp<std::size_t>(plan.units.size(), 1, 16));
  const double each = std::max({spread_out, std::min(bytes, 8e6), 3 * record_bytes, 65536.0});
  plan.stream_bytes = static_cast<std::uint64_t>(std::min(each, 1e18));
  std::size_t count = 0;
  for (double taken = 0; count < plan.units.size() && taken < bytes; ++count) {
    taken += static_cast<double>(std::min(units[plan.units[count]].size, plan.stream_bytes));
  }
  plan.units.resize(count);
}

// However many passes follow, and whatever they retry, some requests remain for each.
std::uint64_t affordable_samples(const Source& source) {
  constexpr double kShareOfRequestsLeft = 1.0 / 6;
  if (source.requests_per_sample <= 0) return kUnlimited;
  const std::shared_ptr<const Store> store = store_of(*source.reader);
  const std::uint64_t limit = store->meter()->limit;
  if (limit == UINT64_MAX) return kUnlimited;
  const auto left =
      static_cast<double>(limit - std::min<std::uint64_t>(limit, store->meter()->sent));
  return static_cast<std::uint64_t>(kShareOfRequestsLeft * left / source.requests_per_sample) + 1;
}

}  // namespace

Plan sample_plan(const Source& source, std::uint64_t samples, bool exact,
                 const PlanOptions& options) {
  const std::span<const Unit> units = source.reader->units();
  Plan plan = make_plan(
      units, source.shared ? options : PlanOptions{.seed = options.seed, .epoch = options.epoch});
  samples = std::min(samples, affordable_samples(source));
  if (samples == kUnlimited) return plan;
  if (!total_records(units)) {
    const double bytes = static_cast<double>(samples) * source.file_bytes_per_record;
    // Records vary in size, so an exact count needs a margin.
    sample_streams(plan, units, exact ? 1.25 * bytes + 1e6 : bytes, source.file_bytes_per_record);
    if (exact) plan.records = samples;
    return plan;
  }
  for (std::size_t i = 0;
       !plan.units.empty() && plan.units.size() < std::min(samples, source.repeat_up_to); ++i) {
    plan.units.push_back(plan.units[i]);
  }
  if (source.is_evenly_mixed && samples < plan.units.size()) {
    const std::size_t first = plan.units[0] % (plan.units.size() - samples + 1);
    std::erase_if(plan.units,
                  [&](std::size_t unit) { return unit < first || unit >= first + samples; });
  }
  std::size_t count = 0;
  for (std::uint64_t records = 0;
       count < plan.units.size() && records < plan.first_record + samples; ++count) {
    records += units[plan.units[count]].records;
  }
  plan.units.resize(count);
  if (exact) plan.records = std::min(plan.records, samples);
  return plan;
}

Plan sample_frames(const Source& source, std::uint64_t samples, bool exact, PlanOptions options,
                   const LoaderOptions& loader) {
  // Whole groups cost what an epoch's do, but very long ones are cut.
  constexpr std::uint64_t kGroupFramesPerThread = 300;
  options.clip = source.reader->groups()->facts().clip;
  if (samples == kUnlimited) return sample_plan(source, samples, exact, options);
  samples = divide_up(samples, options.clip) * options.clip;
  const std::span<const Unit> units = source.reader->units();
  const auto threads = static_cast<std::uint64_t>(loader.threads);
  const std::uint64_t group = divide_up(total_records(units).value_or(0), units.size());
  Plan plan = sample_plan(source, std::max(samples + loader.shuffle_buffer, threads * group), false,
                          options);
  plan.stop_at =
      exact || loader.shuffle_buffer > 0 ? samples : 2 * samples + threads * kGroupFramesPerThread;
  return plan;
}

void set_cache(const Source& source, const Plan& plan, bool cold,
               const EngineFactory& make_engine) {
  if (!source.mount || !source.capabilities().is_cached_here) return;
  if (!cold) {
    Loader loader(source.reader, with_masks_of(*source.reader, {.decoder = "none",
                                                                .depth = 0,
                                                                .make_engine = make_engine,
                                                                .skip_bad_samples = true}));
    loader.start(plan);
    while (loader.next()) {
    }
    return;
  }
  const std::shared_ptr<const Reader> reader = with_stored_masks(source.reader);
  std::vector<std::string> paths;
  for (const std::uint32_t unit : plan.units) {
    paths.push_back(reader->path(unit));
    for (Read& read : reader->reads_of(unit)) {
      if (read.path != paths.back()) paths.push_back(std::move(read.path));
    }
  }
  std::sort(paths.begin(), paths.end());
  paths.erase(std::unique(paths.begin(), paths.end()), paths.end());
  const std::shared_ptr<const Store> store = store_of(*source.reader);
  if (source.is_flushed && !source.counted_as && !paths.empty() &&
      store->local_path(paths[0]) == paths[0])
    return evict_files(paths, false);
  store->evict(paths);
}

std::uint64_t reads_per_epoch(const Source& source) {
  constexpr std::size_t kUnitsTried = 64;
  const std::shared_ptr<const Reader> reader = with_stored_masks(source.reader);
  const std::size_t units = reader->units().size();
  const std::size_t tried = std::min(units, kUnitsTried);
  std::size_t reads = 0;
  for (std::size_t i = 0; i < tried; ++i) reads += reader->reads_of(i * units / tried).size();
  return reads > 0 ? reads * units / tried : total_reads(reader->units());
}

std::vector<std::string> files_to_probe(const Source& source) {
  const Reader& reader = *source.reader;
  std::vector<std::string> paths;
  const std::size_t stride = reader.units().size() / kMostProbedFiles + 1;
  for (std::size_t unit = 0; unit < reader.units().size(); unit += stride)
    paths.push_back(reader.path(unit));
  paths.erase(std::unique(paths.begin(), paths.end()), paths.end());
  return paths;
}

int suited_depth(const Source& source) {
  return store_of(*source.reader)->suited_depth(source.reader->path(0));
}

}  // namespace feedbench

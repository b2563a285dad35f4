#include "diagnose/storage.h"

#include <algorithm>

#include "diagnose/evidence.h"
#include "feedbench/diagnose/thresholds.h"

namespace feedbench {
namespace {

// What one sample takes.
struct SampleCost {
  double bytes;
  double files;

  // As cloud disks count them.
  double operations() const { return std::max(files, bytes / threshold::kCloudOperationBytes); }
};

// A pass has only a sample of the sizes, so those of the whole set come first.
SampleCost cost_of(const Result& result, const Pass& row) {
  const Conversion* made = result.conversion_of(row.reader, row.mount);
  const WorkloadData* data =
      result.workload && result.workload->data ? &*result.workload->data : nullptr;
  const bool is_as_given =
      (made == nullptr || !made->resized) && result.data && !result.data->is_grouped();
  if (data == nullptr || data->sizes.empty() || !is_as_given)
    return {ratio(row.encoded_bytes, row.images), made != nullptr && !made->packed ? 1.0 : 0.0};
  return {data->mean_bytes() / result.settings.shrunk_by, 1 / data->samples_per_file};
}

bool was_read_from_storage(const Result& result, const Pass& pass) {
  const Mount* mount = result.mount_of(pass.mount);
  const CacheState cache = pass.cache_state();
  return mount != nullptr && pass.images > 0 &&
         (cache == CacheState::cold || mount->is_memory() ||
          (cache == CacheState::unproven &&
           (pass.has_role(PassRole::storage) || asks_for_cold(result) ||
            !mount->capabilities.is_cached_here)));
}

StorageVerdict as_measured(const Probe* probe, const Pass& pass, const SampleCost& cost) {
  const Bottleneck limit = pass.limit();
  const bool is_by_files = pass.iops_share > pass.bandwidth_share || limit == Bottleneck::latency ||
                           limit == Bottleneck::metadata || pass.frames_decoded;
  StorageVerdict storage{pass.mount, is_by_files
                                         ? pass.images_per_s()
                                         : ratio(pass.encoded_bytes, pass.seconds * cost.bytes)};
  storage.limit = pass.bottleneck;
  storage.is_lower_bound = !is_at_a_ceiling(limit) && limit != Bottleneck::latency;
  if (probe == nullptr || probe->cached) return storage;
  // What went past a cap was a throttle's first burst.
  const double of_iops = probe->reached_iops() ? pass.iops_share.value_or(0) : 0;
  const double of_bandwidth =
      probe->bandwidth_is_lower_bound ? 0 : pass.bandwidth_share.value_or(0);
  const double share = std::max(of_iops, of_bandwidth);
  if (share <= 1 ||
      (share > threshold::kBeyondCeiling && pass.seconds >= threshold::kShortestSeconds))
    return storage;
  storage.delivers_images_per_s /= share;
  storage.limit = name_of(of_iops > of_bandwidth ? Bottleneck::iops : Bottleneck::bandwidth);
  storage.is_lower_bound = false;
  return storage;
}

std::optional<StorageVerdict> by_ceilings(const Probe* probe, const SampleCost& cost) {
  if (probe == nullptr || probe->cached || probe->data_share.value_or(1) < threshold::kDataAgrees)
    return std::nullopt;
  StorageVerdict storage{
      probe->mount, ratio(probe->bytes_per_s, cost.bytes), 0, name_of(Bottleneck::bandwidth),
      false,        probe->bandwidth_is_lower_bound};
  const auto lower_to = [&](double rate, Bottleneck limit, bool is_lower_bound) {
    if (rate >= storage.delivers_images_per_s) return;
    storage.delivers_images_per_s = rate, storage.limit = name_of(limit),
    storage.is_lower_bound = is_lower_bound;
  };
  if (cost.files <= 0) return storage;
  lower_to(probe->iops / cost.files, Bottleneck::iops, !probe->reached_iops());
  if (probe->opens_per_s) lower_to(*probe->opens_per_s / cost.files, Bottleneck::metadata, true);
  return storage;
}

Figures figures_of(const Result& result, const StorageVerdict& storage) {
  const Settings& settings = result.settings;
  return {{"mount", storage.mount},
          {"passes", storage.passes},
          {"fed", storage.accelerators_fed},
          {"at_least", storage.is_lower_bound},
          {"measured", storage.measured},
          {"limit", storage.limit},
          {"accelerator", when(!settings.accelerator.empty(), settings.accelerator)},
          {"accelerators", settings.accelerators},
          {"ranks", when(settings.ranks > 1, settings.ranks)},
          {"needs_bytes_per_s", storage.needs_bytes_per_s},
          {"needs_iops", storage.needs_iops},
          {"images_per_s", storage.delivers_images_per_s},
          {"bytes_per_s", storage.delivers_bytes_per_s}};
}

Statement on_cpus(const Result& result, const Pass& row, double demand) {
  const Pass* alone =
      diagnostic_of(result, row, row.decodes() ? PassRole::decode_only : PassRole::storage);
  const Pass& pass = alone != nullptr && !alone->is_tiny() ? *alone : row;
  const double cpus_needed = demand * pass.cpu_ms_per_image() / 1e3;
  return {row.decodes() ? "cpus-decode" : "cpus-read",
          {{"cpus", pass.usable_cpus},
           {"fed", ratio(result.settings.accelerators * pass.usable_cpus, cpus_needed)},
           {"accelerators", result.settings.accelerators},
           {"needs_cpus", cpus_needed}}};
}

// For each accelerator that the workload has a step for.
Statement on_published_steps(const Result& result, const Workload& workload,
                             const StorageVerdict& storage) {
  Statement said{"storage-feeds", figures_of(result, storage)};
  for (const auto& [key, step] : workload.accelerators) {
    const double each = 1e3 * step.batch / step.step_ms * result.settings.shrunk_by;
    said.parts.push_back(
        {"fed-of-kind", {{"fed", storage.delivers_images_per_s / each}, {"kind", key}}});
  }
  return said;
}

}  // namespace

std::optional<StorageVerdict> judge_storage(const Result& result, const Pass& row) {
  if (row.reads_memory() || row.images == 0) return std::nullopt;
  const SampleCost cost = cost_of(result, row);
  const Probe* probe = mixes_mounts(result, row) ? nullptr : result.probe_of(row.mount);
  const Pass* reading = diagnostic_of(result, row, PassRole::storage);
  if (reading == nullptr) reading = &row;
  std::optional<StorageVerdict> storage;
  if (was_read_from_storage(result, *reading)) storage = as_measured(probe, *reading, cost);
  // Only where something else than the storage held the reading back.
  const bool was_held =
      !storage || (storage->is_lower_bound && (reading->limit() == Bottleneck::cpu ||
                                               reading->limit() == Bottleneck::accelerator));
  if (const auto allowed = was_held ? by_ceilings(probe, cost) : std::nullopt;
      allowed && (!storage || allowed->delivers_images_per_s > storage->delivers_images_per_s))
    storage = allowed;
  if (!storage) return std::nullopt;

  storage->delivers_bytes_per_s = storage->delivers_images_per_s * cost.bytes;
  if (const std::optional<double> demand = demand_of(row);
      demand && result.settings.accelerators > 0) {
    storage->needs_bytes_per_s = *demand * cost.bytes;
    storage->needs_iops = *demand * cost.operations();
    storage->accelerators_fed =
        result.settings.accelerators * storage->delivers_images_per_s / *demand;
    storage->passes = storage->delivers_images_per_s >= *demand;
  }
  return storage;
}

std::vector<Statement> add_storage(const Result& result, Verdict& verdict) {
  const std::vector<const Pass*> rows = first_rows_by_mount(result);
  const Pass& first = *rows.at(0);
  const std::optional<StorageVerdict> storage = judge_storage(result, first);
  std::vector<Statement> said;
  if (const auto demand = demand_of(first);
      demand && result.settings.accelerators > 0 && !first.reads_memory()) {
    verdict.storage = storage;
    said = {storage ? Statement{"storage-alone", figures_of(result, *storage)}
                    : Statement{"storage-unknown"},
            on_cpus(result, first, *demand)};
  } else if (storage && result.workload && !result.workload->accelerators.empty()) {
    said = {on_published_steps(result, *result.workload, *storage)};
  }
  if (rows.size() < 2) return said;
  for (const Pass* row : rows) {
    if (const auto one = judge_storage(result, *row)) verdict.ranking.push_back(*one);
  }
  std::ranges::stable_sort(verdict.ranking, std::greater(), &StorageVerdict::delivers_images_per_s);
  if (verdict.ranking.size() < 2) return said;
  Figures best = figures_of(result, verdict.ranking[0]);
  best["mounts"] = verdict.ranking.size();
  best["passing"] =
      when(verdict.ranking[0].passes.has_value(),
           std::ranges::count(verdict.ranking, std::optional(true), &StorageVerdict::passes));
  said.push_back({"best-mount", best});
  return said;
}

Statement statement_of(const Checkpoint& typical) {
  return {"checkpoint",
          {{"bytes", typical.bytes},
           {"is_whole", typical.is_whole},
           {"seconds", typical.seconds},
           {"bytes_per_s", typical.bytes_per_s},
           {"images_per_s", typical.images_per_s},
           {"images_per_s_before", typical.images_per_s_before},
           {"lost_seconds", typical.lost_seconds()}}};
}

}  // namespace feedbench

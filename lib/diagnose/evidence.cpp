#include "diagnose/evidence.h"

#include <fmt/format.h>

#include "diagnose/thresholds.h"
#include "feedbench/core/text.h"

namespace feedbench {
namespace {

// A pass of few batches, as with large files on a slow mount, needs the I/O-only pass as a witness.
bool is_long_enough(const Pass& pass, const Pass* io_only) {
  if (!pass.is_short()) return true;
  return io_only != nullptr && io_only != &pass &&
         std::min(pass.seconds, io_only->seconds) >= threshold::kShortestSeconds &&
         io_only->cache_state() != CacheState::warm &&
         io_only->images_per_s() < threshold::kRatesAgree * pass.images_per_s();
}

bool ceiling_moved(const Evidence::Storage& storage) {
  const Probe& probe = *storage.probe;
  const double change = ratio(probe.iops_after_passes.value_or(probe.iops), probe.iops);
  return std::abs(change - 1) > std::max(threshold::kCeilingMoved,
                                         threshold::kCeilingMovedSpreads * probe.iops_spread) &&
         storage.share() > threshold::kNearMovedCeiling * std::min(change, 1.0);
}

// Empty if the pass can be set beside the mount's ceilings.
std::string doubt_about_storage(const Result& result, const Pass& pass, const Pass* io_only,
                                const Evidence::Storage& storage) {
  if (pass.cache_state() == CacheState::warm) {
    return pass.reads_memory() || asks_for_cold(result)
               ? "the bytes came from memory, and the CPUs were not full either."
               : "a warm pass says nothing about storage. Run with --cache cold.";
  }
  if (!is_long_enough(pass, io_only))
    return "the pass was too short to judge storage. Run on more data, or with more --seconds.";
  const Probe* probe = storage.probe;
  if (probe == nullptr)
    return "the CPUs had room, and the mount was not probed. Run without --no-probe.";
  if (probe->cached) return "a cache answered the probe, so the mount's ceilings are unknown.";
  if (!ceiling_moved(storage)) return "";
  return fmt::format(
      "the mount's ceiling moved from {} to {} IOPS during the run, as when burst credit ends. Run "
      "again with --sustain 60.",
      format_count(probe->iops), format_count(probe->iops_after_passes.value_or(0)));
}

Evidence::Reads reads_of(const Pass& pass) {
  const double opening = pass.stage(Stage::open).total_seconds();
  const double all = opening + pass.stage(Stage::read).total_seconds();
  return {ratio(all, pass.seconds), ratio(all * 1e3, pass.files_opened), ratio(opening, all)};
}

}  // namespace

const Pass* diagnostic_of(const Result& result, const Pass& pass, PassRole role) {
  return result.diagnostic(name_of(role), pass.reader, pass.mount);
}

std::optional<double> demand_of(const Pass& pass) {
  if (!pass.step_ms) return std::nullopt;
  return ratio(1e3 * pass.batch * static_cast<double>(std::max<std::size_t>(pass.ranks.size(), 1)),
               *pass.step_ms);
}

Evidence evidence_of(const Result& result, const Pass& pass) {
  Evidence evidence{.images_per_s = pass.images_per_s(),
                    .consumer_busy = pass.accelerator_utilization,
                    .cpus_busy = ratio(pass.cpu_seconds, pass.seconds),
                    .usable_cpus = pass.usable_cpus,
                    .throttled_share = ratio(pass.throttled_seconds, pass.seconds),
                    .io_only = diagnostic_of(result, pass, PassRole::io_only),
                    .decode_only = diagnostic_of(result, pass, PassRole::decode_only),
                    .deeper = diagnostic_of(result, pass, PassRole::deeper)};
  if (pass.images == 0)
    evidence.too_little = "the pass delivered no image. Run 'feedbench check' on the data.";
  if (pass.is_own_loader()) {
    evidence.workers = {
        pass.threads_used,
        ratio(evidence.cpus_busy, std::min<double>(pass.threads_used, pass.usable_cpus))};
  } else {
    evidence.decoders = {pass.threads_used, pass.working_share(), pass.busy(Stage::unpack),
                         pass.busy(Stage::wait_input), pass.decodes()};
    evidence.reads = reads_of(pass);
  }
  const Evidence::Storage storage{
      result.probe_of(pass.mount), ratio(operations_of(pass), pass.seconds),
      ratio(bytes_of(pass), pass.seconds), ratio(pass.files_opened, pass.seconds)};
  evidence.why_no_storage = doubt_about_storage(result, pass, evidence.io_only, storage);
  if (evidence.why_no_storage.empty()) evidence.storage = storage;
  return evidence;
}

Evidence evidence_of(const Result& result, const Watched& watched) {
  Evidence evidence{.cpus_busy = watched.cpus_busy,
                    .usable_cpus = watched.usable_cpus,
                    .throttled_share = watched.throttled_share};
  if (watched.samples < threshold::kFewestSamples || watched.seconds < threshold::kShortestSeconds)
    evidence.too_little = "the program ran too briefly to judge. Watch it for 10 s or more.";
  evidence.threads = {watched.run_queue_wait, watched.waiting_for_io, watched.waiting_in_metadata,
                      watched.busy_threads, watched.read_bytes_per_s + watched.storage_bytes_per_s};
  if (watched.mounts.empty()) return evidence;
  const WatchedMount& busiest = watched.mounts[0];
  if (const Probe* probe = result.probe_of(busiest.mount); probe != nullptr && !probe->cached)
    evidence.storage = {probe, busiest.operations_per_s, busiest.bytes_per_s};
  return evidence;
}

}  // namespace feedbench

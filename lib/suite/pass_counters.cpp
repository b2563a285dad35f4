#include "suite/pass_counters.h"

#include <fmt/format.h>

#include <thread>

#include "feedbench/core/arithmetic.h"
#include "feedbench/core/parallel.h"
#include "feedbench/core/text.h"
#include "feedbench/host/machine.h"

namespace feedbench {

namespace {

// Of a mount's `reads`, ours: one for each file or range, unless other programs' bytes are too few
// to explain the rest. A share by bytes would give us most of a neighbour's small reads.
double our_reads(double reads, double all_bytes, double our_bytes, double our_requests) {
  const double others_bytes = std::max(all_bytes - our_bytes, 0.0);
  const double by_bytes = all_bytes > 0 ? reads * (1 - others_bytes / all_bytes) : reads;
  const double fewest = std::max(reads - others_bytes / static_cast<double>(kPageBytes), 0.0);
  return std::clamp(our_bytes > 0 && our_requests > 0 ? our_requests : by_bytes, fewest, reads);
}

}  // namespace

double sum_on_host(Team& team, double value) {
  if (team.size() == 1) return value;
  const std::string host = boot_id() + ":";
  double total = 0;
  for (const std::string& part : team.exchange(fmt::format("{}{}", host, value))) {
    if (part.starts_with(host))
      total += parse_number<double>(std::string_view(part).substr(host.size())).value_or(0);
  }
  return total;
}

double cpus_of_rank(Team& team) {
  return std::min(cpus_for_this_rank(),
                  std::max(1U, std::thread::hardware_concurrency()) / sum_on_host(team, 1));
}

PassCounters::PassCounters(const MountInfo* mount, bool with_children)
    : mount_(mount),
      with_children_(with_children),
      storage_(mount != nullptr ? read_storage_counters(*mount) : StorageCounters()),
      process_(read_process_counters(with_children)) {}

double PassCounters::bytes_read_for(double encoded_bytes) const {
  constexpr double kMostInflation = 20;
  const double called = read_process_counters().called_bytes - process_.called_bytes;
  return kMostInflation * called > encoded_bytes ? std::min(called, encoded_bytes) : encoded_bytes;
}

void PassCounters::record(Pass& pass, double page_bytes, Team& team) const {
  const ProcessCounters after = read_process_counters(with_children_);
  pass.cpu_seconds = after.cpu_seconds - process_.cpu_seconds;
  pass.throttled_seconds =
      std::min(after.throttled_seconds - process_.throttled_seconds, pass.seconds);
  const double neighbours = sum_on_host(team, 1);
  pass.usable_cpus = cpus_of_rank(team);
  const double others = after.machine_busy_seconds - process_.machine_busy_seconds -
                        sum_on_host(team, pass.cpu_seconds);
  pass.other_cpus = std::max(ratio(others, pass.seconds * neighbours), 0.0);

  StorageCounters change =
      mount_ != nullptr ? read_storage_counters(*mount_) - storage_ : StorageCounters();
  std::optional<double> process_bytes;
  if (after.storage_bytes && process_.storage_bytes)
    process_bytes = *after.storage_bytes - *process_.storage_bytes;
  if (is_dead(change, process_bytes)) change.disk.reset();
  const auto read_bytes = static_cast<double>(pass.bytes_read);
  const CacheEvidence cache =
      judge_cache(mount_ != nullptr ? mount_->backing : Backing::memory, process_bytes, change,
                  change.nfs ? read_bytes : page_bytes);
  pass.cache = cache.label;
  pass.storage_bytes = cache.storage_bytes;

  // The mount's counters cover every program, so this one takes its share by bytes.
  const double mount_bytes = change.disk  ? change.disk->read_bytes
                             : change.nfs ? change.nfs->server_bytes
                                          : 0;
  const double ours = cache.storage_bytes.value_or(read_bytes);
  const double ours_on_host = sum_on_host(team, ours);
  pass.other_bytes =
      (std::max(mount_bytes - ours_on_host, 0.0) + (change.disk ? change.disk->written_bytes : 0)) /
      neighbours;
  const double share = mount_bytes > 0 ? std::min(ours / mount_bytes, 1.0) : 1 / neighbours;
  const double reads = change.disk  ? change.disk->reads
                       : change.nfs ? change.nfs->calls["READ"]
                                    : 0;
  const double host_reads = our_reads(reads, mount_bytes, ours_on_host,
                                      sum_on_host(team, static_cast<double>(pass.files_opened)));
  if (!change.disk && !change.nfs) return pass.other_bytes.reset();
  pass.storage_operations = host_reads * (ours_on_host > 0 ? ours / ours_on_host : 1 / neighbours);
  pass.other_operations = (reads - host_reads) / neighbours;
  if (!change.nfs || change.nfs->all_calls() == 0) return;
  for (const auto& [kind, count] : change.nfs->calls) pass.nfs_rpcs[kind] = count * share;
  pass.nfs_rpcs["READ"] = *pass.storage_operations;
  pass.nfs_round_trip_ms = change.nfs->round_trip_ms / change.nfs->all_calls();
}

}  // namespace feedbench

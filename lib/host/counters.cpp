#include "feedbench/host/counters.h"

#include <unistd.h>

#include "feedbench/core/cgroup.h"
#include "feedbench/host/processes.h"
#include "host/proc_text.h"

namespace feedbench {
namespace {

std::optional<DiskCounters> read_disk(const std::string& path) {
  const std::string text = read_value(path);
  const auto fields = split(text);
  if (fields.size() < 11) return std::nullopt;
  return DiskCounters{number_at(fields, 0), number_at(fields, 2) * 512, number_at(fields, 3),
                      number_at(fields, 4), number_at(fields, 6) * 512};
}

// Of the device that the group has read most from: one that lies on others is listed beside them.
DiskCounters read_group(const std::string& folder) {
  std::map<std::string, DiskCounters> devices;
  const auto add = [&](const char* file, std::string_view key, double DiskCounters::*field) {
    const std::string text = read_value(folder + file);
    for (const std::string_view line : split(text, "\n")) {
      const auto words = split(line, " =");
      const auto found = std::ranges::find(words, key);
      if (found != words.end())
        devices[std::string(words[0])].*field = number_at(words, found - words.begin() + 1);
    }
  };
  add("/io.stat", "rios", &DiskCounters::reads);
  add("/io.stat", "rbytes", &DiskCounters::read_bytes);
  add("/io.stat", "wios", &DiskCounters::writes);
  add("/io.stat", "wbytes", &DiskCounters::written_bytes);
  add("/blkio.throttle.io_serviced_recursive", "Read", &DiskCounters::reads);
  add("/blkio.throttle.io_service_bytes_recursive", "Read", &DiskCounters::read_bytes);
  add("/blkio.throttle.io_serviced_recursive", "Write", &DiskCounters::writes);
  add("/blkio.throttle.io_service_bytes_recursive", "Write", &DiskCounters::written_bytes);
  DiskCounters busiest;
  for (const auto& [number, device] : devices) {
    if (device.read_bytes > busiest.read_bytes) busiest = device;
  }
  busiest.has_times = false;
  return busiest;
}

std::optional<NfsCounters> read_nfs(const std::string& text, const std::string& point) {
  std::optional<NfsCounters> counters;
  bool ours = false;
  bool in_calls = false;
  for (const std::string_view line : split(text, "\n")) {
    const auto fields = split(line);
    if (fields.empty()) continue;
    if (fields[0] == "device") {
      ours = fields.size() > 7 && unescape_mount_field(fields[4]) == point &&
             fields[7].starts_with("nfs");
      in_calls = false;
      if (ours) counters.emplace();
    } else if (ours && fields[0] == "bytes:") {
      counters->server_bytes = number_at(fields, 5);
    } else if (ours && in_calls && fields.size() >= 9) {
      const std::string_view kind = fields[0].substr(0, fields[0].size() - 1);
      counters->calls[std::string(kind == "OPEN_NOATTR" ? "OPEN"
                                  : kind == "READ_PLUS" ? "READ"
                                                        : kind)] += number_at(fields, 1);
      counters->round_trip_ms += number_at(fields, 7);
      counters->total_ms += number_at(fields, 8);
    } else if (fields[0] == "per-op") {
      in_calls = true;
    }
  }
  return counters;
}

}  // namespace

// Interrupt time is left out: most of it is our own I/O, and no process is charged for it.
double busy_seconds_of(const std::vector<int>& cpus) {
  double ticks = 0;
  const std::string text = read_value("/proc/stat");
  for (const std::string_view line : split(text, "\n")) {
    if (!line.starts_with("cpu")) break;
    const auto fields = split(line);
    const auto cpu = parse_number<int>(fields[0].substr(3));
    if (!cpu || !std::ranges::binary_search(cpus, *cpu)) continue;
    for (const std::size_t user_nice_system_steal : {1, 2, 3, 8})
      ticks += number_at(fields, user_nice_system_steal);
  }
  return ticks / static_cast<double>(sysconf(_SC_CLK_TCK));
}

double NfsCounters::all_calls() const {
  double total = 0;
  for (const auto& [kind, count] : calls) total += count;
  return total;
}

StorageCounters read_storage_counters(const MountInfo& mount, const std::string& root) {
  if (mount.backing == Backing::nfs)
    return {std::nullopt, read_nfs(read_value(root + "/proc/" + mount.seen_by + "/mountstats"),
                                   mount.facts.point)};
  if (!mount.io_group.empty()) return {read_group(mount.io_group), std::nullopt};
  return {mount.disk_stat.empty() ? std::nullopt : read_disk(mount.disk_stat), std::nullopt};
}

StorageCounters operator-(StorageCounters after, const StorageCounters& before) {
  if (!before.disk) after.disk.reset();
  if (!before.nfs) after.nfs.reset();
  if (after.disk && before.disk) {
    for (const auto field :
         {&DiskCounters::reads, &DiskCounters::read_bytes, &DiskCounters::read_ms,
          &DiskCounters::writes, &DiskCounters::written_bytes}) {
      (*after.disk).*field -= (*before.disk).*field;
    }
    if (after.disk->read_ms < 0) after.disk->read_ms += 0x1p32;  // It is 32 bits wide, and wraps.
  }
  if (after.nfs && before.nfs) {
    after.nfs->server_bytes -= before.nfs->server_bytes;
    after.nfs->round_trip_ms -= before.nfs->round_trip_ms;
    after.nfs->total_ms -= before.nfs->total_ms;
    for (const auto& [kind, count] : before.nfs->calls) after.nfs->calls[kind] -= count;
    std::erase_if(after.nfs->calls, [](const auto& call) { return call.second <= 0; });
  }
  return after;
}

ProcessCounters read_process_counters(bool with_children) {
  ProcessCounters counters;
  counters.machine_busy_seconds = busy_seconds_of(allowed_cpus(0));
  counters.throttled_seconds = Cgroup().throttled_seconds();
  counters.cpu_seconds = cpu_seconds_used(CLOCK_PROCESS_CPUTIME_ID);
  if (const auto io = read_text("/proc/self/io")) {
    counters.storage_bytes = number_after(*io, "read_bytes");
    counters.called_bytes = number_after(*io, "rchar");
    counters.written_bytes = number_after(*io, "write_bytes");
  }
  if (!with_children) return counters;
  const ProcessUsage tree = usage_of(process_tree(getpid()));
  counters.cpu_seconds = tree.cpu_seconds;
  if (counters.storage_bytes) counters.storage_bytes = tree.storage_bytes;
  return counters;
}

CacheEvidence judge_cache(Backing backing, std::optional<double> process_bytes,
                          const StorageCounters& change, double expected_bytes) {
  std::optional<double> delivered;
  if (backing == Backing::memory) return {name_of(CacheState::warm), 0};
  if (backing == Backing::device || (backing == Backing::stacked && process_bytes > 0))
    delivered = process_bytes;
  // The mount's count includes other programs, and some kernels leave NFS out of the process's.
  if (change.nfs)
    delivered = process_bytes > 0 ? std::min(*process_bytes, change.nfs->server_bytes)
                                  : change.nfs->server_bytes;
  // A process is charged for holes and for reads that never reach the device.
  if (delivered && change.disk && !is_dead(change, process_bytes))
    delivered = std::min(*delivered, change.disk->read_bytes);
  if (!delivered || expected_bytes <= 0) return {name_of(CacheState::unproven), delivered};
  const double share = *delivered / expected_bytes;
  constexpr double kTolerance = 0.02;  // For metadata, and for reads in flight at either end.
  return {name_of(share >= 1 - kTolerance ? CacheState::cold
                  : share <= kTolerance   ? CacheState::warm
                                          : CacheState::mixed),
          delivered};
}

}  // namespace feedbench

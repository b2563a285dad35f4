#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "feedbench/core/text.h"
#include "feedbench/diagnose/thresholds.h"
#include "report/content.h"

namespace feedbench {
namespace {

std::string megabytes(double bytes) { return format_count(bytes / 1e6); }

// With the folders on it that the user gave, if there is more than one mount to tell apart.
std::string mount_with_folders(const Result& result, const std::string& label) {
  const Mount* mount = result.mount_of(label);
  if (mount == nullptr || mount->folder_numbers.empty() || result.mounts.size() < 2) return label;
  if (!mount->folders.empty())
    return fmt::format("{} ({})", label, fmt::join(mount->folders, ", "));
  return fmt::format("{} (folder {})", label, fmt::join(mount->folder_numbers, ", "));
}

Section writes_section(const Result& result) {
  Section section{"Writes"};
  section.table.columns = {{"mount"}, {"4 KiB IOPS", true}, {"MB/s", true}, {"fsync ms", true}};
  for (const Probe& probe : result.probes) {
    if (probe.write_bytes_per_s)
      section.table.rows.push_back({probe.mount, or_dash(probe.write_iops, format_count),
                                    megabytes(*probe.write_bytes_per_s),
                                    or_dash(probe.fsync_ms_p50, format_count)});
  }
  return section;
}

Section ranking_section(const Result& result) {
  Section section{"The mounts, best first", {"Reading alone, whatever the CPUs can decode."}};
  const bool has_accelerator = result.settings.accelerators > 0;
  section.table.columns = {{"mount"}, {"images/s", true}, {"MB/s", true}, {"limit"}};
  if (has_accelerator)
    section.table.columns.insert(section.table.columns.end(),
                                 {{"accelerators fed", true}, {"passes"}});
  for (const StorageVerdict& storage : result.verdict.ranking) {
    std::vector<std::string>& cells = section.table.rows.emplace_back();
    cells = {storage.mount, format_count(storage.delivers_images_per_s),
             megabytes(storage.delivers_bytes_per_s),
             storage.is_lower_bound ? "may be higher" : storage.limit};
    if (has_accelerator)
      cells.insert(cells.end(), {or_dash(storage.accelerators_fed, format_count),
                                 storage.passes == true ? "yes" : "no"});
    if (const std::string named = mount_with_folders(result, storage.mount);
        named != storage.mount && result.probes.empty())
      section.items.push_back(named);
  }
  return section;
}

Section checkpoints_section(const Result& result) {
  Section section{"Checkpoints beside the loading"};
  section.table.columns = {{"mount"},          {"MB", true},     {"s", true},     {"MB/s", true},
                           {"images/s", true}, {"before", true}, {"lost s", true}};
  for (const Checkpoint& one : result.checkpoints)
    section.table.rows.push_back({one.mount, megabytes(one.bytes), format_count(one.seconds),
                                  megabytes(one.bytes_per_s), format_count(one.images_per_s),
                                  format_count(one.images_per_s_before),
                                  format_count(one.lost_seconds())});
  return section;
}

std::string describe_probe(const Probe& probe) {
  if (probe.cached) return "memory answered these reads, so the figures are not those of storage.";
  const auto limit = find_named<ProbeLimit>(probe.limit);
  std::string text =
      limit == ProbeLimit::cap
          ? fmt::format("a hard cap: from depth {} on, only latency grows.", probe.knee_depth)
      : limit == ProbeLimit::cpu
          ? fmt::format(
                "feedbench could not issue reads faster on {} CPU{}, so the mount may do more.",
                probe.threads, probe.threads == 1 ? "" : "s")
      : limit == ProbeLimit::shared ? "other programs used it meanwhile, so these are lower bounds."
      : limit == ProbeLimit::unsteady
          ? "its IOPS changed too much from moment to moment to be called a cap."
          : "latency-bound: IOPS still grew at the deepest queue.";
  if (!probe.tiers.empty())
    text += fmt::format(" {} IOPS, {}/s: as {} (a match, not a fact).", format_count(probe.iops),
                        format_bytes(probe.bytes_per_s), fmt::join(probe.tiers, ", or "));
  if (probe.bandwidth_is_lower_bound && limit != ProbeLimit::shared)
    text += " The reads could not fill its bandwidth, which may be higher.";
  if (const auto small = probe.bytes_per_s_small_pages;
      small && *small < threshold::kSmallPagesAgree * probe.bytes_per_s)
    text += fmt::format(
        " That bandwidth is into huge pages; into ordinary ones, as fio reads by default, it was "
        "{}/s.",
        format_bytes(*small));
  if (probe.file_bytes)
    text += fmt::format(" Files/s are of {} each.", format_bytes(*probe.file_bytes));
  if (probe.data_share && *probe.data_share < threshold::kDataAgrees) {
    text += fmt::format(
        " The data's own files gave only {} of the rate of the probe's new ones, so a cache may "
        "have "
        "answered the probe, and these figures may be too high for the data.",
        format_percent(*probe.data_share));
  }
  if (probe.burst) {
    return text + fmt::format(" A burst of {} IOPS ended after {}, leaving {}.",
                              format_count(probe.burst->iops_before),
                              format_seconds(probe.burst->seconds),
                              format_count(probe.burst->iops_after));
  }
  return text +
         (probe.sustained_seconds > 0
              ? fmt::format(" No burst ended within {}; cloud disks can burst for 30 minutes.",
                            format_seconds(probe.sustained_seconds))
              : " It may be burst; --sustain tests that.");
}

Section ceilings_section(const Result& result) {
  std::vector<Probe> ranked = result.probes;
  std::ranges::stable_sort(ranked, std::greater(), &Probe::iops);
  Section section{ranked.size() > 1 ? "Ceilings, most IOPS first" : "Ceilings"};
  section.table.columns = {{"mount"},         {"4 KiB IOPS", true},
                           {"MB/s", true},    {"latency ms", true},
                           {"files/s", true}, {"opens/s", true}};
  for (const Probe& probe : ranked) {
    if (result.capabilities_of(probe.mount).counts_requests) continue;
    section.table.rows.push_back(
        {probe.mount, format_count(probe.iops) + " " + spread_of(probe.iops_spread),
         format_count(probe.bytes_per_s / 1e6) + " " + spread_of(probe.bytes_per_s_spread),
         format_count(probe.latency_ms_p50), or_dash(probe.files_per_s, format_count),
         or_dash(probe.opens_per_s, format_count)});
    section.items.push_back(mount_with_folders(result, probe.mount) + ": " + describe_probe(probe));
  }
  return section;
}

std::string describe_object_probe(const Probe& probe) {
  const auto limit = find_named<ProbeLimit>(probe.limit);
  std::string text =
      limit == ProbeLimit::cpu
          ? "one CPU could not send requests faster, so the store may take more."
      : limit == ProbeLimit::latency
          ? "latency-bound: requests/s still grew with the most in flight."
      : probe.refused_share >= threshold::kRefusedShare
          ? fmt::format(
                "it throttles, and refused {} of the requests; about {} in flight reach that.",
                format_percent(probe.refused_share), probe.knee_depth)
          : fmt::format("from about {} requests in flight on, only latency grows.",
                        probe.knee_depth);
  if (!probe.has_large_objects) text += " The objects are too small to fill one connection.";
  if (probe.bandwidth_is_lower_bound)
    text += " The reads could not fill its bandwidth, which may be higher.";
  if (probe.burst)
    text += fmt::format(
        " After {}, the rate fell from {} to {} requests/s.", format_seconds(probe.burst->seconds),
        format_count(probe.burst->iops_before), format_count(probe.burst->iops_after));
  return text;
}

Section object_ceilings_section(const Result& result) {
  Section section{"Ceilings of the object store"};
  section.table.columns = {{"mount"},
                           {"first byte ms", true},
                           {"requests/s", true},
                           {"MB/s, one connection", true},
                           {"MB/s, many", true}};
  for (const Probe& probe : result.probes) {
    if (!result.capabilities_of(probe.mount).counts_requests) continue;
    section.table.rows.push_back(
        {probe.mount, or_dash(probe.first_byte_ms, format_count),
         format_count(probe.iops) + " " + spread_of(probe.iops_spread),
         format_count(probe.connection_bytes_per_s.value_or(0) / 1e6),
         format_count(probe.bytes_per_s / 1e6) + " " + spread_of(probe.bytes_per_s_spread)});
    section.items.push_back(mount_with_folders(result, probe.mount) + ": " +
                            describe_object_probe(probe));
  }
  return section;
}

}  // namespace

std::vector<Section> storage_sections(const Result& result) {
  std::vector<Section> sections = {ranking_section(result), checkpoints_section(result),
                                   object_ceilings_section(result), ceilings_section(result),
                                   writes_section(result)};
  std::erase_if(sections, [](const Section& section) { return section.table.rows.empty(); });
  return sections;
}

Section sweep_section(const Probe& probe) {
  Section section{"Random reads on " + probe.mount,
                  {fmt::format("{}, through {}.", probe.method, probe.engine)}};
  if (probe.stats_per_s && probe.listed_per_s)
    section.paragraphs[0] +=
        fmt::format(" Also {} stats/s, and {} entries listed per second.",
                    format_count(*probe.stats_per_s), format_count(*probe.listed_per_s));
  if (probe.first_byte_ms) section.paragraphs = {probe.method + ". IOPS are requests per second."};
  section.table.columns = {{"KiB", true},    {"depth", true},  {"IOPS", true},  {"MB/s", true},
                           {"p50 ms", true}, {"p90 ms", true}, {"p99 ms", true}};
  for (const auto* steps : {&probe.depths, &probe.block_sizes}) {
    for (const ProbeStep& step : *steps) {
      if (steps == &probe.block_sizes && step.block_bytes == 4096) continue;
      section.table.rows.push_back(
          {std::to_string(step.block_bytes / 1024), std::to_string(step.depth),
           format_count(step.iops), format_count(step.bytes_per_s() / 1e6),
           format_count(step.latency_ms_p50), format_count(step.latency_ms_p90),
           format_count(step.latency_ms_p99)});
    }
  }
  return section;
}

}  // namespace feedbench

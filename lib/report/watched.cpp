#include <fmt/format.h>
#include <fmt/ranges.h>

#include "feedbench/core/text.h"
#include "feedbench/diagnose/thresholds.h"
#include "report/content.h"

namespace feedbench {
namespace {

// Steps below this share of a sample's time are left out of the table.
constexpr double kSmallestStepShare = 0.005;

std::string describe_loader(const Training& training) {
  const bool is_ours = find_named<LoaderKind>(training.loader) == LoaderKind::feedbench;
  if (training.traits.is(Framework::tf_data))
    return fmt::format("A tf.data pipeline from a {}, with batches of {}", training.dataset,
                       training.batch);
  return fmt::format("{}, with batches of {} and {} {}{}",
                     is_ours ? training.dataset : "A DataLoader over " + training.dataset,
                     training.batch, training.workers, is_ours ? "thread" : "worker",
                     training.workers == 1 ? "" : "s");
}

Section training_section(const Watched& watched, const Training& training) {
  Section section{"Your training"};
  section.paragraphs = {
      fmt::format("{}, gave {} images/s over {} batches, after {} of start-up. A step took {} ms, "
                  "and the loop waited {} of the time. The program held {}.",
                  describe_loader(training), format_count(training.images_per_s),
                  format_count(static_cast<double>(training.batches)),
                  format_seconds(training.startup_seconds), format_count(training.step_ms),
                  format_percent(training.waiting_share), format_bytes(training.memory_bytes))};
  section.table.columns = {{"per image"}, {"ms", true}, {"CPU ms", true}, {"asleep ms", true}};
  const auto ms = [](std::optional<double> value) {
    return value ? fmt::format("{:.2f}", *value) : "-";
  };
  for (const SampleStep& step : training.steps) {
    if (step.ms_per_image < kSmallestStepShare * training.ms_per_image.value_or(0)) continue;
    section.table.rows.push_back({step.name, ms(step.ms_per_image), ms(step.cpu_ms_per_image),
                                  ms(step.blocked_ms_per_image)});
    section.table.bars.push_back(ratio(step.ms_per_image, training.steps[0].ms_per_image));
  }
  if (!training.line.empty())
    section.items.push_back("The loader is made at " + training.line + ".");
  for (const TrainingRank& rank : training.ranks) {
    section.items.push_back(fmt::format("Rank {}: {} images/s, a step of {} ms, and {} waiting.",
                                        rank.rank, format_count(rank.images_per_s),
                                        format_count(rank.step_ms),
                                        format_percent(rank.waiting_share)));
  }
  if (const auto& validation = watched.validation) {
    section.items.push_back(fmt::format(
        "Validation is left out above. {}, gave {} images/s for {}, of which the loop waited {}.",
        describe_loader(*validation), format_count(validation->images_per_s),
        format_seconds(validation->seconds), format_percent(validation->waiting_share)));
  }
  std::vector<std::string> versions;
  for (const auto& [name, version] : training.versions)
    versions.push_back(fmt::format("{} {}", name, version));
  section.items.push_back(fmt::format("{}.", fmt::join(versions, ", ")));
  return section;
}

Section system_section(const Watched& watched) {
  Section section{
      "While it ran",
      {fmt::format(
          "Over {}, {} processes kept {} of {} CPUs busy. On average {} threads waited "
          "for a CPU and {} for storage{}.",
          format_seconds(watched.seconds), watched.processes, format_count(watched.cpus_busy),
          format_count(watched.usable_cpus),
          watched.run_queue_wait ? format_count(*watched.run_queue_wait) : "an unknown number",
          format_count(watched.waiting_for_io),
          watched.storage_bytes_per_s > 0
              ? ", which delivered " + format_bytes(*watched.storage_bytes_per_s) + "/s"
              : "")}};
  if (watched.other_cpus >= threshold::kOthersCpuShare * watched.usable_cpus)
    section.paragraphs[0] +=
        fmt::format(" Other programs kept {:.1f} of the CPUs busy.", watched.other_cpus);
  if (watched.idle_seconds > watched.seconds / 10)
    section.paragraphs[0] += fmt::format(" The {} before and after its loading are left out.",
                                         format_seconds(watched.idle_seconds));
  section.table.columns = {
      {"mount"}, {"reads/s", true}, {"MB/s", true}, {"in flight", true}, {"latency ms", true}};
  for (const WatchedMount& mount : watched.mounts) {
    if (!mount.is_counted || !mount.bytes_per_s) {
      section.table.rows.push_back({mount.mount, "-", "-", "-", "-"});
      section.items.push_back(mount.mount + ": the kernel does not count its reads.");
      continue;
    }
    section.table.rows.push_back({mount.mount, or_dash(mount.operations_per_s, format_count),
                                  format_count(*mount.bytes_per_s / 1e6),
                                  or_dash(mount.in_flight, format_count),
                                  or_dash(mount.latency_ms, format_count)});
    for (const auto& [kind, rate] : mount.nfs_rpcs_per_s)
      section.items.push_back(
          fmt::format("{}: {} {} calls/s", mount.mount, format_count(rate), kind));
  }
  for (std::size_t i = 0; i < watched.gpus.size(); ++i) {
    const Gpu& gpu = watched.gpus[i];
    section.items.push_back(fmt::format("GPU {}, {}: {} busy{}.", i, gpu.name,
                                        format_percent(gpu.utilization),
                                        !gpu.used       ? ", not with this program"
                                        : gpu.is_shared ? ", with another program too"
                                                        : ""));
  }
  return section;
}

}  // namespace

std::vector<Section> watched_sections(const Result& result, const Watched& watched) {
  std::vector<Section> sections;
  if (watched.training) sections.push_back(training_section(watched, *watched.training));
  sections.push_back(system_section(watched));
  sections.back().items.insert(sections.back().items.end(), result.notes.begin(),
                               result.notes.end());
  return sections;
}

}  // namespace feedbench

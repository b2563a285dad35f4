#include <fmt/format.h>

#include <cmath>

#include "feedbench/core/text.h"
#include "feedbench/report/report.h"

namespace feedbench {
namespace {

std::string label(const char* name, std::string_view value) {
  std::string text = fmt::format("{}=\"", name);
  for (const char c : printable(value)) text.append(c == '\\' || c == '"' ? 1 : 0, '\\') += c;
  return text + '"';
}

// Each metric's lines must stand together.
class Gauges {
 public:
  void add(const char* name, const char* help, const std::string& labels,
           std::optional<double> value) {
    if (!value || !std::isfinite(*value)) return;
    std::string& lines = lines_[name];
    if (lines.empty())
      lines = fmt::format("# HELP feedbench_{0} {1}\n# TYPE feedbench_{0} gauge\n", name, help);
    lines += fmt::format("feedbench_{}{{{}}} {:.10g}\n", name, labels, *value);
  }

  std::string text() const {
    std::string out;
    for (const auto& [name, lines] : lines_) out += lines;
    return out;
  }

 private:
  std::map<std::string, std::string> lines_;
};

std::optional<double> in_seconds(std::optional<double> ms) {
  return ms ? std::optional(*ms / 1e3) : ms;
}

void add_probe(const Probe& probe, const std::string& at, Gauges& gauges) {
  gauges.add("probe_cached", "1 if memory answered the probe.", at, probe.cached);
  gauges.add("probe_found_cap", "0 if the read IOPS are only a lower bound.", at,
             probe.reached_iops());
  gauges.add("read_iops", "Random reads of 4 KiB per second.", at, probe.iops);
  gauges.add("read_bytes_per_second", "Bandwidth of sequential reads.", at, probe.bytes_per_s);
  gauges.add("read_latency_seconds", "Median time of one read of 4 KiB.", at,
             probe.latency_ms_p50 / 1e3);
  gauges.add("files_per_second", "Small files that are opened and read.", at, probe.files_per_s);
  gauges.add("write_iops", "Random writes of 4 KiB per second.", at, probe.write_iops);
  gauges.add("write_bytes_per_second", "Bandwidth of sequential writes.", at,
             probe.write_bytes_per_s);
  gauges.add("fsync_seconds", "Median time of an fsync after 4 KiB.", at,
             in_seconds(probe.fsync_ms_p50));
}

void add_storage(const StorageVerdict& storage, const std::string& at, Gauges& gauges) {
  gauges.add("storage_bytes_per_second", "What the storage alone delivers of the data.", at,
             storage.delivers_bytes_per_s);
  gauges.add("storage_needs_bytes_per_second", "What the accelerators take.", at,
             storage.needs_bytes_per_s);
  gauges.add("storage_needs_iops", "The reads per second that they take.", at, storage.needs_iops);
  gauges.add("storage_accelerators_fed", "How many the storage alone feeds.", at,
             storage.accelerators_fed);
  gauges.add("storage_passes", "1 if it feeds all that were asked for.", at, storage.passes);
}

}  // namespace

std::string prometheus_report(const Result& result) {
  const auto at = [&](const std::string& mount) {
    const Mount* facts = result.mount_of(mount);
    return label("mount", mount) + (facts != nullptr && !facts->point.empty()
                                        ? "," + label("mountpoint", facts->point)
                                        : "");
  };
  Gauges gauges;
  gauges.add("info", "What was run, and its verdict.",
             fmt::format(
                 "{},{},{},{}", label("version", result.version),
                 label("workload", result.workload ? result.workload->name : ""),
                 label("accelerator", result.settings.accelerator),
                 label("bottleneck", result.verdict.rule.empty() ? "" : result.verdict.bottleneck)),
             1);
  for (const Probe& probe : result.probes) add_probe(probe, at(probe.mount), gauges);
  for (const StorageVerdict& storage : storage_by_mount(result))
    add_storage(storage, at(storage.mount), gauges);
  for (const Case& row : cases_of(result)) {
    const Pass& pass = row.typical();
    const std::string labels =
        fmt::format("{},{},batch=\"{}\"", at(pass.mount), label("reader", pass.reader), pass.batch);
    gauges.add("images_per_second", "The loader's rate.", labels, pass.images_per_s());
    gauges.add("accelerator_busy_ratio", "The share of the time that the emulated step ran.",
               labels, pass.accelerator_busy);
  }
  if (!result.checkpoints.empty()) {
    const Checkpoint checkpoint = typical_of(result.checkpoints);
    gauges.add("checkpoint_bytes", "The size of a checkpoint.", at(checkpoint.mount),
               checkpoint.bytes);
    gauges.add("checkpoint_seconds", "The time that it took.", at(checkpoint.mount),
               checkpoint.seconds);
  }
  if (result.watched && result.watched->training) {
    const Training& training = *result.watched->training;
    gauges.add("training_images_per_second", "The watched program's rate.",
               label("loader", training.loader), training.images_per_s);
    gauges.add("training_waiting_ratio", "The share of the time that it waited for data.",
               label("loader", training.loader), training.waiting_share);
  }
  return gauges.text();
}

}  // namespace feedbench

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "feedbench/core/text.h"
#include "feedbench/report/report.h"

namespace feedbench {
namespace {

// fio counts what is in flight when its ramp ends, which matters little over this long.
constexpr const char* kGlobalSection = R"([global]
filename=feedbench-fio.tmp
direct=1
iomem=malloc
time_based
ramp_time=2
runtime=8
group_reporting
)";

// The first of the probe's jobs that has this direction and pattern.
const ProbeStep* job_of(const Probe& probe, Direction direction, Pattern pattern) {
  const auto found = std::ranges::find_if(probe.jobs, [&](const ProbeStep& job) {
    return job.direction == name_of(direction) && job.pattern == name_of(pattern);
  });
  return found == probe.jobs.end() ? nullptr : &*found;
}

std::string sections_of(const Probe& probe, const std::string& directory) {
  const double mebibytes = std::clamp(probe.span_bytes.value_or(0) / (1 << 20), 16.0, 1024.0);
  std::string out;
  const auto add = [&](const char* name, const char* mode, const ProbeStep* job,
                       const std::string& expected) {
    if (job == nullptr) return;
    const int threads = job->pattern == name_of(Pattern::random)
                            ? std::clamp(probe.threads, 1, std::max(job->depth, 1))
                            : 1;
    out += fmt::format(
        "\n# feedbench measured {}.\n[{}-{}]\nstonewall\n{}size={:.0f}m\nrw={}\nbs={}\n", expected,
        printable(probe.mount), name, directory, mebibytes, mode, job->block_bytes);
    out += job->direction == name_of(Direction::fsync)
               ? "ioengine=psync\ndirect=0\nfsync=1\n"
               : fmt::format("ioengine={}\niodepth={}\nnumjobs={}\n",
                             probe.engine == "uring" ? "io_uring" : "libaio", job->depth / threads,
                             threads);
  };
  const auto per_second = [](std::optional<double> bytes) {
    return format_bytes(bytes.value_or(0)) + "/s";
  };
  // Results of earlier releases list no jobs.
  const ProbeStep random{std::max(2 * probe.knee_depth, 8), 4096};
  const ProbeStep sequential{
      .depth = 16, .block_bytes = 1 << 20, .pattern = name_of(Pattern::sequential)};
  const bool has_jobs = !probe.jobs.empty();
  add("read-iops", "randread", has_jobs ? job_of(probe, Direction::read, Pattern::random) : &random,
      format_count(probe.iops) + " IOPS");
  add("read-bandwidth", "read",
      has_jobs ? job_of(probe, Direction::read, Pattern::sequential) : &sequential,
      per_second(probe.bytes_per_s) +
          (probe.bytes_per_s_small_pages
               ? ", and " + per_second(probe.bytes_per_s_small_pages) + " without huge pages"
               : ""));
  add("write-bandwidth", "write", job_of(probe, Direction::write, Pattern::sequential),
      per_second(probe.write_bytes_per_s));
  add("write-iops", "randwrite", job_of(probe, Direction::write, Pattern::random),
      format_count(probe.write_iops.value_or(0)) + " IOPS");
  add("fsync", "write", job_of(probe, Direction::fsync, Pattern::sequential),
      "a median sync of " + format_count(probe.fsync_ms_p50.value_or(0)) + " ms");
  return out.empty() ? out : out + "unlink=1\n";
}

}  // namespace

std::string fio_report(const Result& result) {
  std::vector<Probe> probes = result.probes;
  std::erase_if(probes, [&](const Probe& probe) {
    return result.capabilities_of(probe.mount).counts_requests;
  });
  if (probes.empty())
    throw Error("there is no fio job to write: no mounted file system was probed");
  std::string variables;
  std::string sections;
  for (std::size_t i = 0; i < probes.size(); ++i) {
    const bool is_alone = probes.size() == 1;
    if (!is_alone)
      variables += fmt::format("DIR{}=<a folder on {}> ", i + 1, printable(probes[i].mount));
    sections +=
        sections_of(probes[i], is_alone ? "" : fmt::format("directory=${{DIR{}}}\n", i + 1));
  }
  return fmt::format(
      "# Shows the ceilings that feedbench {} measured. It writes one file{}, and removes it:\n"
      "#   {}GLIBC_TUNABLES=glibc.malloc.hugetlb=1 fio THIS_FILE\n"
      "# That variable gives fio huge pages, as feedbench has.\n{}{}",
      printable(result.version),
      probes.size() == 1 ? " in the working folder, which must be on that mount" : " on each mount",
      variables, kGlobalSection, sections);
}

}  // namespace feedbench

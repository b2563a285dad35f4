#include "feedbench/watch/watch.h"

#include <fmt/format.h>
#include <poll.h>
#include <spawn.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "feedbench/core/file.h"
#include "feedbench/core/text.h"
#include "feedbench/diagnose/diagnose.h"
#include "feedbench/probe/probe.h"
#include "feedbench/suite/workloads.h"
#include "watch/hook.h"
#include "watch/sampling_pace.h"
#include "watch/tree_summary.h"

namespace feedbench {
namespace {

constexpr long kPidfdOpen = 434;  // The same on every architecture, and not in older headers.

constexpr std::size_t kMostSamples = 8192;
constexpr std::size_t kLiveSamples = 6;
constexpr double kProbeSeconds = 5;
// Docker's default is 64 MiB.
constexpr double kTinyShmBytes = 128 << 20;

int spawn(std::vector<std::string> command, const std::optional<Hook>& hook) {
  const std::vector<char*> arguments = pointers_to(command);
  std::vector<std::string> variables = hook ? hook->environment() : std::vector<std::string>();
  posix_spawnattr_t attributes;
  sigset_t none;
  sigemptyset(&none);
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setsigmask(&attributes, &none);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
  pid_t pid = 0;
  const int error = posix_spawnp(&pid, arguments[0], nullptr, &attributes, arguments.data(),
                                 hook ? pointers_to(variables).data() : environ);
  posix_spawnattr_destroy(&attributes);
  if (error != 0)
    throw UsageError(fmt::format("{}: cannot run it: {}", command[0], errno_text(error)));
  return pid;
}

void probe_busiest_mount(const WatchOptions& options, TreeSampler& sampler, Result& result) {
  const std::string label = result.watched->mounts.at(0).mount;
  const auto mount = std::find_if(sampler.mounts().begin(), sampler.mounts().end(),
                                  [&](const MountInfo& m) { return m.facts.label == label; });
  if (options.on_note)
    options.on_note(
        "it waited for storage: reading its files for a few seconds to find the mount's ceilings");
  try {
    const std::set<std::string>& folders = sampler.folders(label);
    result.probes.push_back(
        Prober({*mount, "", 0, {folders.begin(), folders.end()}}, {kProbeSeconds}).measure());
  } catch (const Error&) {
    result.notes.emplace_back("The program's files could not be probed afterwards.");
  }
}

// The files say more than the hook's means do, if they may be read.
void describe_workload(TreeSampler& sampler, bool may_read, Result& result) {
  Workload& workload = result.workload.emplace(implied_workload(result));
  if (!may_read || !sampler.has_seen_data() || result.watched->mounts.empty()) return;
  const std::set<std::string>& folders = sampler.folders(result.watched->mounts[0].mount);
  std::optional<WorkloadData> data = describe_files_in({folders.begin(), folders.end()});
  if (!data) return;
  data->samples = workload.data ? workload.data->samples : 0;
  workload.settings.readers = {data->container};
  workload.data = std::move(data);
}

int exit_status_of(int pid) {
  int status = 0;
  while (waitpid(pid, &status, 0) < 0 && errno == EINTR) {
  }
  return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

void note_why_no_training(const HookEvents& events, Result& result) {
  if (events.loaders().empty()) {
    result.notes.emplace_back(
        "The hook saw no PyTorch DataLoader or feedbench.Loader, so the program was watched from "
        "outside.");
    return;
  }
  result.notes.emplace_back("The program's loaders gave too few batches to be timed.");
  for (const auto& [key, log] : events.loaders()) {
    if (log.facts.workers == 0 || log.facts.shm_bytes.value_or(kTinyShmBytes) >= kTinyShmBytes)
      continue;
    result.notes.push_back(
        fmt::format("/dev/shm has only {}. Workers hand their batches over there, and die of a bus "
                    "error when it is full: with Docker, give --shm-size.",
                    format_bytes(log.facts.shm_bytes.value_or(0))));
    return;
  }
}

// One program, from its start to its summary.
class Watcher {
 public:
  Watcher(const WatchOptions& options, Result& result) : options_(options), result_(result) {
    if (!options.hook || options.command.empty()) return;
    try {
      hook_.emplace();
    } catch (const Error& error) {
      result.notes.emplace_back(
          "The hook could not be set up, so the program was watched from outside.");
      if (options.on_note) options.on_note(error.what());
    }
  }

  void run() {
    const Instant start = Clock::now();
    const int pid = options_.command.empty() ? options_.pid : spawn(options_.command, hook_);
    if (options_.on_child) options_.on_child(pid);
    const double cpu_at_start = cpu_seconds_used();
    TreeSampler sampler(pid);
    sample_until_the_end(pid, sampler, start);
    const double watcher_cpu_share = ratio(cpu_seconds_used() - cpu_at_start, seconds_since(start));
    std::optional<int> exit_status;
    if (!options_.command.empty()) {
      if (options_.on_child) options_.on_child(0);
      exit_status = exit_status_of(pid);
    }

    read_events(sampler);
    TrainingSummary inside = summarise_training(events_, to_seconds(start.time_since_epoch()));
    Watched& watched = result_.watched.emplace(
        summarise_tree(loading_intervals(samples_, inside.steady), sampler));
    if (!inside.training && samples_.size() > 1)
      watched.idle_seconds = to_seconds(samples_.back().at - samples_.front().at) - watched.seconds;
    watched.usable_cpus = usable_cpus_;
    // A worker that ends between two reads of /proc is counted in its parent as well.
    watched.cpus_busy = std::min(watched.cpus_busy, usable_cpus_);
    watched.watcher_cpu_share = watcher_cpu_share;
    watched.exit_status = exit_status;
    watched.training = std::move(inside.training);
    watched.validation = std::move(inside.validation);
    result_.notes.insert(result_.notes.end(), events_.surprises().begin(),
                         events_.surprises().end());
    if (hook_ && !watched.training) note_why_no_training(events_, result_);
    hook_.reset();
    for (const MountInfo& mount : sampler.mounts()) result_.mounts.push_back(mount.facts);
    if (options_.probe && needs_ceilings(result_)) probe_busiest_mount(options_, sampler, result_);
    describe_workload(sampler, options_.probe, result_);
  }

 private:
  bool goes_on(Instant start) const {
    if (!options_.command.empty()) return true;
    return (options_.seconds <= 0 || seconds_since(start) < options_.seconds) &&
           !(options_.should_stop && options_.should_stop());
  }

  void read_events(TreeSampler& sampler) {
    if (hook_) hook_->read_lines([this](std::string_view line) { events_.add(line); });
    if (events_.take_new_workers()) sampler.expect_new_processes();
  }

  void sample_until_the_end(int pid, TreeSampler& sampler, Instant start) {
    // If this fails, poll only sleeps.
    const Descriptor ends(static_cast<int>(syscall(kPidfdOpen, pid, 0)));
    SamplingPace pace;
    while (goes_on(start)) {
      const double cpu_before = cpu_seconds_used();
      read_events(sampler);
      TreeSample sample = sampler.sample();
      if (!is_process_alive(pid)) return;
      samples_.push_back(std::move(sample));
      usable_cpus_ = sampler.usable_cpus();
      if (samples_.size() > 1 && options_.on_sample) {
        Watched latest = summarise_tree(
            all_intervals(std::span(samples_).last(std::min(samples_.size(), kLiveSamples))),
            sampler);
        latest.usable_cpus = usable_cpus_;
        options_.on_sample(latest);
      }
      if (samples_.size() > kMostSamples) thin_out(samples_);
      const double pause = pace.pause_after(cpu_seconds_used() - cpu_before);
      pollfd ended{ends.get(), POLLIN, 0};
      poll(&ended, 1, static_cast<int>(1e3 * pause));
    }
  }

  const WatchOptions& options_;
  Result& result_;
  std::optional<Hook> hook_;
  HookEvents events_;
  std::vector<TreeSample> samples_;
  double usable_cpus_ = 1;
};

}  // namespace

Result watch(const WatchOptions& options) {
  if (options.command.empty() && !is_process_alive(options.pid))
    throw UsageError(fmt::format("there is no process {}", options.pid));
  Result result = describe_this_run();
  Watcher(options, result).run();
  diagnose(result);
  return result;
}

}  // namespace feedbench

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
#include "feedbench/diagnose/diagnose.h"
#include "feedbench/probe/probe.h"
#include "feedbench/suite/suite.h"
#include "watch/tree_sampler.h"

namespace feedbench {
namespace {

constexpr long kPidfdOpen = 434;  // The same on every architecture, and not in older headers.

using Samples = std::span<const TreeSample>;

int spawn(std::vector<std::string> command) {
  std::vector<char*> arguments(command.size() + 1);
  std::transform(command.begin(), command.end(), arguments.begin(),
                 [](std::string& text) { return text.data(); });
  posix_spawnattr_t attributes;
  sigset_t none;
  sigemptyset(&none);
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setsigmask(&attributes, &none);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
  pid_t pid = 0;
  const int error =
      posix_spawnp(&pid, arguments[0], nullptr, &attributes, arguments.data(), environ);
  posix_spawnattr_destroy(&attributes);
  if (error != 0)
    throw UsageError(fmt::format("{}: cannot run it: {}", command[0], errno_text(error)));
  return pid;
}

WatchedMount summarise_mount(const std::string& label, Samples samples) {
  while (!samples.front().storage.contains(label)) samples = samples.subspan(1);
  const double seconds = to_seconds(samples.back().at - samples.front().at);
  const StorageCounters change =
      samples.back().storage.at(label) - samples.front().storage.at(label);
  WatchedMount mount{label};
  if (change.disk) {
    mount = {label, ratio(change.disk->reads, seconds), ratio(change.disk->read_bytes, seconds),
             ratio(change.disk->read_ms / 1e3, seconds),
             ratio(change.disk->read_ms, change.disk->reads)};
  } else if (change.nfs) {
    mount = {label, 0, ratio(change.nfs->server_bytes, seconds),
             ratio(change.nfs->total_ms / 1e3, seconds),
             ratio(change.nfs->round_trip_ms, change.nfs->all_calls())};
    for (const auto& [kind, count] : change.nfs->calls)
      mount.nfs_rpcs_per_s[kind] = ratio(count, seconds);
    if (mount.nfs_rpcs_per_s.contains("READ"))
      mount.operations_per_s = mount.nfs_rpcs_per_s["READ"];
  }
  return mount;
}

// Two samples or more.
Watched summarise(Samples samples) {
  Watched watched;
  watched.seconds = to_seconds(samples.back().at - samples.front().at);
  watched.samples = static_cast<int>(samples.size());
  for (std::size_t i = 1; i < samples.size(); ++i) {
    const TreeSample& before = samples[i - 1];
    const TreeSample& now = samples[i];
    // A total falls when a process leaves the tree without being waited for.
    const auto rate = [&](double to, double from) {
      return ratio(std::max(to - from, 0.0), watched.seconds);
    };
    const double weight = ratio(to_seconds(now.at - before.at), watched.seconds);
    watched.processes = std::max(watched.processes, now.processes);
    watched.cpus_busy += rate(now.usage.cpu_seconds, before.usage.cpu_seconds);
    watched.read_bytes_per_s += rate(now.usage.read_bytes, before.usage.read_bytes);
    watched.storage_bytes_per_s += rate(now.usage.storage_bytes, before.usage.storage_bytes);
    watched.run_queue_wait += rate(now.run_queue_seconds, before.run_queue_seconds);
    watched.throttled_share += rate(now.throttled_seconds, before.throttled_seconds);
    watched.waiting_for_io += weight * now.waiting_for_io;
    watched.waiting_in_metadata += weight * now.waiting_in_metadata;
    watched.busy_threads += weight * now.busy_readers;
  }
  for (const auto& [label, counters] : samples.back().storage)
    watched.mounts.push_back(summarise_mount(label, samples));
  std::stable_sort(
      watched.mounts.begin(), watched.mounts.end(),
      [](const WatchedMount& a, const WatchedMount& b) { return a.in_flight > b.in_flight; });
  return watched;
}

// Start-up and shut-down are not the data loop: they are left out where open files show when that
// ran.
Samples while_loading(Samples samples) {
  const auto has_data = [](const TreeSample& sample) { return sample.has_data_open; };
  const auto first = std::find_if(samples.begin(), samples.end(), has_data);
  const auto last = std::find_if(samples.rbegin(), samples.rend(), has_data).base();
  return last - first >= 6 ? Samples(first, last) : samples.subspan(samples.size() / 3);
}

// Keeps memory flat over days: every other sample goes, and totals lose nothing.
void thin_out(std::vector<TreeSample>& samples) {
  for (std::size_t i = 1; i < (samples.size() + 1) / 2; ++i) samples[i] = std::move(samples[2 * i]);
  samples.resize((samples.size() + 1) / 2);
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
        Prober({*mount, "", 0, {folders.begin(), folders.end()}}, {5}).measure());
  } catch (const Error&) {
    result.notes.emplace_back("The program's files could not be probed afterwards.");
  }
}

}  // namespace

Result watch(const WatchOptions& options) {
  if (options.command.empty() && !is_process_alive(options.pid))
    throw UsageError(fmt::format("there is no process {}", options.pid));
  Result result = describe_this_run();
  const int pid = options.command.empty() ? options.pid : spawn(options.command);
  if (options.on_child) options.on_child(pid);
  const Descriptor ends(
      static_cast<int>(syscall(kPidfdOpen, pid, 0)));  // If this fails, poll only sleeps.
  const Instant start = Clock::now();
  const double cpu_at_start = cpu_seconds_used();

  TreeSampler sampler(pid);
  std::vector<TreeSample> samples;
  double usable_cpus = 1;
  const auto goes_on = [&] {
    if (!options.command.empty()) return true;
    return (options.seconds <= 0 || seconds_since(start) < options.seconds) &&
           !(options.should_stop && options.should_stop());
  };
  while (goes_on()) {
    const double cpu_before = cpu_seconds_used();
    TreeSample sample = sampler.sample();
    if (!is_process_alive(pid)) break;
    samples.push_back(std::move(sample));
    usable_cpus = sampler.usable_cpus();
    if (samples.size() > 1 && options.on_sample) {
      Watched latest = summarise(Samples(samples).last(std::min<std::size_t>(samples.size(), 6)));
      latest.usable_cpus = usable_cpus;
      options.on_sample(latest);
    }
    if (samples.size() > 8192) thin_out(samples);
    constexpr double kCpuShare = 0.006;
    pollfd ended{ends.get(), POLLIN, 0};
    poll(&ended, 1,
         static_cast<int>(1e3 *
                          std::clamp((cpu_seconds_used() - cpu_before) / kCpuShare, 0.2, 30.0)));
  }

  const Samples steady = while_loading(samples);
  Watched& watched = result.watched.emplace(steady.size() > 1 ? summarise(steady) : Watched());
  watched.usable_cpus = usable_cpus;
  watched.own_cpu_share = ratio(cpu_seconds_used() - cpu_at_start, seconds_since(start));
  if (!options.command.empty()) {
    if (options.on_child) options.on_child(0);
    int status = 0;
    while (waitpid(pid, &status, 0) < 0 && errno == EINTR) {
    }
    watched.exit_status = WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
  }
  for (const MountInfo& mount : sampler.mounts()) result.mounts.push_back(mount.facts);
  if (options.probe && needs_ceilings(result)) probe_busiest_mount(options, sampler, result);
  diagnose(result);
  return result;
}

}  // namespace feedbench

#include "feedbench/watch/watch.h"

#include <fmt/format.h>
#include <poll.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>

#include "feedbench/core/file.h"
#include "feedbench/core/text.h"
#include "feedbench/diagnose/diagnose.h"
#include "feedbench/diagnose/thresholds.h"
#include "feedbench/probe/probe.h"
#include "feedbench/suite/workloads.h"
#include "watch/command.h"
#include "watch/handover.h"
#include "watch/hook.h"
#include "watch/loop_sampler.h"
#include "watch/py_spy.h"
#include "watch/sampling_pace.h"
#include "watch/speedup_folder.h"
#include "watch/tree_summary.h"

namespace feedbench {
namespace {

constexpr long kPidfdOpen = 434;  // The same on every architecture, and not in older headers.

constexpr std::size_t kMostSamples = 8192;
constexpr std::size_t kLiveSamples = 6;
constexpr double kProbeSeconds = 5;
constexpr const char* kVisibleGpus = "CUDA_VISIBLE_DEVICES";
constexpr int kStopCheckMs = 100;
// Docker's default is 64 MiB.
constexpr double kTinyShmBytes = 128 << 20;

void probe_busiest_mount(const WatchOptions& options, TreeSampler& sampler, bool runs_on,
                         Result& result) {
  const std::string label = result.watched->mounts.at(0).mount;
  const auto mount = std::find_if(sampler.mounts().begin(), sampler.mounts().end(),
                                  [&](const MountInfo& m) { return m.facts.label == label; });
  if (options.on_note)
    options.on_note(
        "it waited for storage: reading its files for a few seconds to find the mount's ceilings");
  try {
    const std::set<std::string>& folders = sampler.folders(label);
    result.probes.push_back(Prober({*mount, "", 0, {folders.begin(), folders.end()}},
                                   {.seconds = kProbeSeconds, .counts_other_reads = runs_on})
                                .measure());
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

void note_why_no_training(const HookEvents& events, Result& result) {
  if (events.loaders().empty()) {
    result.notes.emplace_back(
        "The hook saw no PyTorch DataLoader, tf.data iterator or feedbench.Loader, so the program "
        "was watched from outside.");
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
  explicit Watcher(const WatchOptions& options)
      : options_(options), is_child_(!options.command.empty()), gpus_(is_child_) {
    if (options.hook && (is_child_ || options.on_hook)) set_up_hook();
    if (const char* list = std::getenv(kVisibleGpus); list && is_child_) visible_gpus_ = list;
    if (options.on_hook) options.on_hook(hook_ ? hook_->folder().path() : "");
    if (options.speedup && is_child_) speedup_.emplace(*options.speedup);
    pid_ = is_child_ ? spawn(options.command, environment()) : options.pid;
    if (options.on_child) options.on_child(pid_);
  }

  Result run() {
    TreeSampler sampler(pid_, gpus_);
    if (!is_child_ && !options_.on_hook) look_from_outside();
    const double cpu_at_start = cpu_seconds_used();
    sample_until_the_end(sampler);
    const double watcher_cpu_share =
        ratio(cpu_seconds_used() - cpu_at_start, seconds_since(start_));
    Watched& watched = result_.watched.emplace(summarise(sampler));
    watched.watcher_cpu_share = watcher_cpu_share;
    hook_.reset();  // Without its file, the hook turns itself off.
    watched.was_stopped = is_child_ && options_.stop && is_process_alive(pid_);
    if (watched.was_stopped) end_process_tree(pid_);
    const bool runs_on = !watched.was_stopped && is_process_alive(pid_);
    if (is_child_ && !runs_on) wait_for_child(watched);

    for (const MountInfo& mount : sampler.mounts()) result_.mounts.push_back(mount.facts);
    if (options_.probe && needs_ceilings(result_))
      probe_busiest_mount(options_, sampler, runs_on, result_);
    describe_workload(sampler, options_.probe, result_);
    diagnose(result_);
    if (options_.on_result) options_.on_result(result_);
    if (is_child_ && runs_on) wait_for_child(watched);
    return result_;
  }

 private:
  void set_up_hook() {
    try {
      hook_.emplace();
    } catch (const Error& error) {
      result_.notes.emplace_back(
          "The hook could not be set up, so the program was watched from outside.");
      if (options_.on_note) options_.on_note(error.what());
    }
  }

  std::vector<std::string> environment() const {
    std::vector<std::string> variables = own_environment();
    if (speedup_) variables = speedup_->first_on_python_path(variables);
    return hook_ ? hook_->folder().first_on_python_path(variables) : variables;
  }

  void look_from_outside() {
    loop_.emplace();
    try {
      if (options_.hook) spy_.emplace(pid_);
    } catch (const Error&) {
      spy_.reset();  // It is optional, and the verdict says when it would help.
    }
  }

  void wait_for_child(Watched& watched) const {
    wait_for_end(pid_);
    if (options_.on_child) options_.on_child(0);
    reap(pid_, watched);
  }

  bool goes_on() const {
    return (options_.seconds <= 0 || seconds_since(start_) < options_.seconds) &&
           (is_child_ || !options_.should_stop || !options_.should_stop());
  }

  void read_events(TreeSampler& sampler) {
    if (hook_) hook_->read_lines([this](std::string_view line) { events_.add(line); });
    if (events_.take_new_workers()) sampler.expect_new_processes();
  }

  // Until the program ends, if that is sooner.
  void pause(double seconds, const Descriptor& ends) {
    const int slice_ms = loop_ ? LoopSampler::kTickMs : kStopCheckMs;
    pollfd ended{ends.get(), POLLIN, 0};
    for (const Instant from = Clock::now(); seconds_since(from) < seconds && goes_on();) {
      if (poll(&ended, 1, slice_ms) > 0) return;
      if (loop_) loop_->tick();
    }
  }

  void sample_until_the_end(TreeSampler& sampler) {
    // If this fails, poll only sleeps.
    const Descriptor ends(static_cast<int>(syscall(kPidfdOpen, pid_, 0)));
    SamplingPace pace;
    while (goes_on()) {
      const double cpu_before = cpu_seconds_used();
      read_events(sampler);
      TreeSample sample = sampler.sample();
      if (!is_process_alive(pid_)) return;
      samples_.push_back(std::move(sample));
      usable_cpus_ = sampler.usable_cpus();
      // Read each time: a process in mid-exec shows no variables, and a wrapper may set this one.
      if (const auto list = variable_of_process(pid_, kVisibleGpus)) visible_gpus_ = *list;
      if (loop_) loop_->follow(sampler.processes());
      if (samples_.size() > 1 && options_.on_sample) {
        Watched latest = summarise_tree(
            all_intervals(std::span(samples_).last(std::min(samples_.size(), kLiveSamples))),
            sampler);
        latest.usable_cpus = usable_cpus_;
        options_.on_sample(latest);
      }
      if (samples_.size() > kMostSamples) thin_out(samples_);
      pause(pace.pause_after(cpu_seconds_used() - cpu_before), ends);
    }
  }

  std::optional<OutsideLoop> loop_from_outside(const TreeSampler& sampler) {
    std::optional<OutsideLoop> loop = loop_ ? loop_->summary() : std::nullopt;
    // What a program without workers reads may be anything.
    if (loop && loop->workers == 0 && loop->waiting_share >= threshold::kReadingInTheLoop &&
        !sampler.has_seen_data())
      loop.reset();
    if (!spy_) return loop;
    const std::string stacks = spy_->finish();
    if (stacks.empty())
      result_.notes.emplace_back(
          "py-spy gave no stacks: it needs a Python process, and on most systems root.");
    std::optional<OutsideLoop> seen = loop_in_stacks(stacks);
    if (!seen || !loop) return seen ? seen : loop;
    seen->workers = loop->workers;
    seen->resting_share = loop->resting_share;
    seen->working_share = loop->working_share;
    return seen;
  }

  Watched summarise(TreeSampler& sampler) {
    read_events(sampler);
    // A script may set the variable itself.
    for (const std::string& list : events_.visible_gpus()) gpus_.add_visible(list);
    if (visible_gpus_ && events_.visible_gpus().empty()) gpus_.add_visible(*visible_gpus_);
    TrainingSummary inside = summarise_training(events_, to_seconds(start_.time_since_epoch()));
    Watched watched = summarise_tree(loading_intervals(samples_, inside.steady), sampler);
    if (!inside.training && samples_.size() > 1)
      watched.idle_seconds = to_seconds(samples_.back().at - samples_.front().at) - watched.seconds;
    watched.usable_cpus = usable_cpus_;
    // A worker that ends between two reads of /proc is counted in its parent as well.
    watched.cpus_busy = std::min(watched.cpus_busy, usable_cpus_);
    watched.training = std::move(inside.training);
    watched.validation = std::move(inside.validation);
    watched.outside_loop = loop_from_outside(sampler);
    if (watched.training && watched.training->workers == 0)
      watched.training->handover_ms_per_image =
          ratio(handover_ms(watched.training->batch_bytes), watched.training->batch);
    result_.notes.insert(result_.notes.end(), events_.surprises().begin(),
                         events_.surprises().end());
    if (hook_ && !watched.training) note_why_no_training(events_, result_);
    return watched;
  }

  const WatchOptions& options_;
  bool is_child_;
  Result result_ = describe_this_run();
  GpuSampler gpus_;
  std::optional<std::string> visible_gpus_;
  std::optional<Hook> hook_;
  std::optional<SpeedupFolder> speedup_;  // It outlasts the hook, since the command may run on.
  Instant start_ = Clock::now();
  int pid_ = 0;
  std::optional<LoopSampler> loop_;
  std::optional<PySpy> spy_;
  HookEvents events_;
  std::vector<TreeSample> samples_;
  double usable_cpus_ = 1;
};

}  // namespace

Result watch(const WatchOptions& options) {
  if (options.command.empty() && !is_process_alive(options.pid))
    throw UsageError(fmt::format("there is no process {}", options.pid));
  return Watcher(options).run();
}

}  // namespace feedbench

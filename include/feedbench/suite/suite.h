#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "feedbench/core/team.h"
#include "feedbench/loader/loader.h"
#include "feedbench/prepare/synthetic.h"
#include "feedbench/probe/probe.h"
#include "feedbench/readers/dataset.h"
#include "feedbench/result/result.h"

namespace feedbench {

/// An emulated training step. Set one of the two figures, or neither for no accelerator.
struct Accelerator {
  double step_ms = 0;       ///< Per batch, whatever its size.
  double images_per_s = 0;  ///< The step then grows with the batch.
  std::string name;
  int count = 1;    ///< That the figures stand for together.
  std::string key;  ///< Of a preset, such as "h100".

  double step_seconds(int batch) const {
    return step_ms > 0 ? step_ms / 1e3 : ratio(batch, images_per_s);
  }
};

/// `count` accelerators of the kind `name`, with the step that `workload` has for it. If that has
/// none at all: "a100" or "h100" on ResNet-50, or "b200" or "mi355" on RetinaNet. Throws
/// UsageError.
Accelerator accelerator_preset(const std::string& name, int count = 1,
                               const Workload& workload = {});

/// How a long job talks to its user. Each is optional, and is called on the job's own thread.
struct Listener {
  std::function<void(const std::string& line)> on_note;  ///< May hold paths.
  /// `seconds_left` is an estimate, and negative when there is none.
  std::function<void(const std::string& step, double seconds_left)> on_progress;
  std::function<void()> on_wait;  ///< At least every 100 ms of a pass. It may throw to end the job.
};

struct NamedReader {
  std::string name;
  std::shared_ptr<const Reader> reader;
};

/// The least `max_requests` that leaves room for each step of a run.
inline constexpr std::uint64_t kFewestRequests = 2000;

/// The flags of `feedbench run`, which docs/commands.md explains.
struct RunOptions {
  std::vector<std::string> data;  ///< Empty: the first of `own_readers`, or else a synthetic set.
  SyntheticKind like = SyntheticKind::imagenet;
  std::vector<std::string> on;
  std::string work_dir;

  std::vector<std::string> readers = {"raw", "resized", "tfrecord", "memory"};
  std::vector<NamedReader> own_readers;  ///< Measured where they lie, before the built-in ones.
  std::vector<int> batches = {64, 128};
  /// Its batch size and callbacks are replaced, and bad samples are skipped.
  LoaderOptions loader = {.depth = 0};
  ShardOptions shards;

  bool cold = true;
  std::uint64_t samples = 0;  ///< Per pass. 0: what fits the time; kUnlimited: all.
  int repetitions = 3;
  double seconds = 0;  ///< The time limit. 0: about a minute, and more on slow storage.
  std::uint64_t seed = 0;
  bool probe = true;
  double sustain_seconds = 0;

  Accelerator accelerator;
  int streams = 0;
  double fps = 30;

  std::string trace_path;
  /// Google Benchmark's, such as --benchmark_filter=raw.
  std::vector<std::string> benchmark_flags;
  Listener listener;
  Team* team = &Team::alone();  ///< All ranks call with the same options, and get the same passes.
  /// To an object store, by each rank, once the data is listed. 0: 100,000, and more with more
  /// `seconds`; no limit with `samples` or `sustain_seconds`.
  std::uint64_t max_requests = 0;
  double stream_seconds = 3;    ///< How long the `streams` play.
  Workload workload;            ///< Its data is made, if there is no other. See `options_for`.
  double checkpoint_bytes = 0;  ///< Of all ranks together, written beside the first row's loading.
  double checkpoint_every_seconds = 0;  ///< From the start of one to the next. 0: five.
};

/// Measures every reader at every batch size, and diagnoses the result. It leaves nothing behind,
/// and Google Benchmark's flags and benchmarks as they were. Throws UsageError or Error.
Result run_suite(const RunOptions& options);

/// Lists the data, and registers each case with Google Benchmark, for your own `main` to run. A
/// reader's copies are made when its first case runs, and removed at exit. Google Benchmark's flags
/// set the filter and the repetitions. The function that it returns diagnoses what has run so far.
/// Throws UsageError; a later failure skips the case with its message.
std::function<Result()> register_benchmarks(const RunOptions& options);

struct ProbeRunOptions {
  std::vector<std::string> folders;
  std::string work_dir;
  double seconds = 0;  ///< The limit for all folders. 0: about 12 for each.
  double sustain_seconds = 0;
  std::string engine = "auto";
  Listener listener;
  Team* team = &Team::alone();
  std::uint64_t max_requests = 0;   ///< As in RunOptions.
  bool write = false;               ///< Also measure writing, in a scratch folder.
  std::vector<ProbeJob> more_jobs;  ///< See ProbeOptions.
};

/// Measures the ceilings of each folder's mount, or address's store. It never writes into what
/// looks like a data set.
Result run_probes(const ProbeRunOptions& options);

/// This library's version, as MAJOR.MINOR.PATCH.
std::string version();

/// A Result with only the version, the date and the machine.
Result describe_this_run();

}  // namespace feedbench

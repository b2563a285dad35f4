#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "feedbench/core/team.h"
#include "feedbench/loader/loader.h"
#include "feedbench/prepare/synthetic.h"
#include "feedbench/readers/dataset.h"
#include "feedbench/result/result.h"

namespace feedbench {

/// An emulated training step. Set one of the two figures, or neither for no accelerator.
struct Accelerator {
  double step_ms = 0;       ///< Per batch, whatever its size.
  double images_per_s = 0;  ///< The step then grows with the batch.
  std::string name;

  double step_seconds(int batch) const {
    return step_ms > 0 ? step_ms / 1e3 : ratio(batch, images_per_s);
  }
};

/// MLPerf Storage's "a100" and "h100" (ResNet-50) or "b200" (RetinaNet), `count` of them.
/// Throws UsageError.
Accelerator accelerator_preset(const std::string& name, int count = 1);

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
  double seconds = 0;  ///< The time budget. 0: about a minute, and more on slow storage.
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
  double stream_seconds = 3;  ///< How long the `streams` play.
};

/// Measures every reader at every batch size under Google Benchmark, and diagnoses the result. One
/// call runs at a time in a process. It leaves nothing behind. Throws UsageError or Error.
Result run_suite(const RunOptions& options);

struct ProbeRunOptions {
  std::vector<std::string> folders;
  std::string work_dir;
  double seconds = 12;
  double sustain_seconds = 0;
  std::string engine = "auto";
  Listener listener;
  Team* team = &Team::alone();
  std::uint64_t max_requests = 0;  ///< As in RunOptions.
};

/// Measures the ceilings of each folder's mount, or address's store. It never writes into what
/// looks like a data set.
Result run_probes(const ProbeRunOptions& options);

/// This library's version, as MAJOR.MINOR.PATCH.
std::string version();

/// A Result with only the version, the date and the machine.
Result describe_this_run();

}  // namespace feedbench

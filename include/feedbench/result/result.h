#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "feedbench/core/error.h"
#include "feedbench/core/histogram.h"
#include "feedbench/loader/stats.h"
#include "feedbench/result/kinds.h"
#include "feedbench/result/statement.h"
#include "feedbench/result/training.h"
#include "feedbench/result/workload.h"

/// Everything that was measured, as plain data. docs/json.md and docs/figures.md define each field.
namespace feedbench {

inline constexpr int kSchemaVersion = 1;

/// The `mount` of a pass that reads from memory.
inline constexpr const char* kMemoryMount = "ram";
/// The host name in a redacted result.
inline constexpr const char* kHiddenHost = "HOST";
/// The `engine` and `decoder` of a pass by a loader that is not ours.
inline constexpr const char* kUsersLoader = "own";

struct Machine {
  std::string host_name;
  std::string cpu;
  std::string simd;
  int cpus = 0;
  double usable_cpus = 0;
  double memory_bytes = 0;
  double usable_memory_bytes = 0;
  std::string kernel;
  std::string cloud;  ///< Empty if none was recognised.
  std::string build_type;
  std::map<std::string, std::string> libraries;
};

struct NfsFacts {
  std::string version;
  int rsize = 0;
  int nconnect = 1;
};

/// What a place that holds data is like, as far as measuring and advice go by it. The defaults are
/// those of a file system.
struct Capabilities {
  bool is_cached_here = true;  ///< This machine keeps what it has read, and can evict it.
  bool takes_writes = true;    ///< Copies can be tried on it, and a faster one can be bought.
  /// Reads are requests, which we count and it may refuse. They find their depth themselves, and a
  /// pass begins and ends with round trips.
  bool counts_requests = false;
  bool charges_for_requests = false;  ///< At the prices in diagnose/prices.h.
};

/// Those of a bucket or a web server.
constexpr Capabilities capabilities_of_objects(bool charges) {
  return {false, false, true, charges};
}

struct Mount {
  std::string label;  ///< Such as "ext4-1".
  std::string type;
  std::string point;
  std::string source;
  std::string options;
  std::string device_model;
  std::optional<int> read_ahead_kb;
  std::optional<NfsFacts> nfs;
  bool is_object_store = false;  ///< A bucket, or a web server.
  bool is_aws = false;           ///< Amazon S3, by its host's name.
  Capabilities capabilities;
  std::vector<std::string> folders;  ///< Those on it that the user gave. `redacted` removes them,
  std::vector<int> folder_numbers;   ///< and leaves their places among all that were given, from 1.
  /// What other programs wrote to it during a run, if that is enough to matter.
  std::optional<double> others_bytes_per_s;

  bool is_memory() const { return type == "tmpfs" || type == "ramfs"; }
};

struct ProbeStep {
  int depth = 0;
  int block_bytes = 0;
  double iops = 0;
  double latency_ms_p50 = 0;
  double latency_ms_p90 = 0;
  double latency_ms_p99 = 0;
  std::string direction = "read";  ///< A Direction.
  std::string pattern = "random";  ///< A Pattern.

  double bytes_per_s() const { return iops * block_bytes; }
};

struct Burst {
  double seconds = 0;
  double iops_before = 0;
  double iops_after = 0;
};

struct RatePoint {
  double seconds = 0;  ///< When the interval ended.
  double rate = 0;
};

/// A mount's ceilings.
struct Probe {
  std::string mount;
  std::string engine;
  std::string method;
  bool cached = false;  ///< Memory answered, so the figures are not those of storage.

  double iops = 0;
  double iops_spread = 0;
  double latency_ms_p50 = 0;
  int knee_depth = 0;  ///< The depth at which more stops helping.
  std::string limit;   ///< A ProbeLimit.
  std::vector<ProbeStep> depths;
  std::vector<ProbeStep> block_sizes;

  double bytes_per_s = 0;
  double bytes_per_s_spread = 0;
  bool bandwidth_is_lower_bound = false;
  /// Of fast storage: the same reads into ordinary pages. The others go into huge ones.
  std::optional<double> bytes_per_s_small_pages;

  // Unset without small files.
  std::optional<double> files_per_s;  ///< Whole ones: the data's if they are small, else new ones.
  std::optional<double> file_bytes;   ///< Their mean size.
  std::optional<double> tiny_files_per_s;  ///< Of 16 KiB.
  std::optional<double> opens_per_s;
  std::optional<double> stats_per_s;
  std::optional<double> listed_per_s;

  std::vector<RatePoint> timeline;
  double sustained_seconds = 0;
  std::optional<Burst> burst;
  std::optional<double> iops_after_passes;
  std::vector<std::string> tiers;  ///< Published limits that match; no proof of what the disk is.

  std::optional<double> open_ms;  ///< Of one open at a time.
  /// Where the probe wrote its own files: the rate of the same reads from the data's, as a share.
  std::optional<double> data_share;

  // Of an object store.
  std::optional<double> first_byte_ms;
  /// From the first byte on; or with objects under 1 MiB, a lower bound.
  std::optional<double> connection_bytes_per_s;
  bool has_large_objects = false;
  double refused_share = 0;  ///< Of the requests at `iops`.

  int threads = 1;                   ///< That sent the reads, on each rank.
  std::optional<double> span_bytes;  ///< Of the files that the jobs ran on.
  std::vector<ProbeStep> jobs;       ///< What each ProbeJob gave, but for the `block_sizes`.

  std::optional<double> write_bytes_per_s;
  std::optional<double> write_iops;
  std::optional<double> fsync_ms_p50;

  /// Whether more depth and more CPU would have given no more IOPS.
  bool reached_iops() const {
    return find_named<ProbeLimit>(limit).value_or(ProbeLimit::cap) == ProbeLimit::cap;
  }
  /// Other programs took a part, so nothing here is a ceiling.
  void mark_as_shared() {
    limit = name_of(ProbeLimit::shared), bandwidth_is_lower_bound = true, tiers.clear();
  }
};

struct RankFigures {
  int rank = 0;
  std::uint64_t images = 0;
  double seconds = 0;
  double images_per_s = 0;
};

/// One timed pass over a sample of the data.
struct Pass {
  static constexpr std::uint64_t kFewestImages = 16;

  std::string role = "load";  ///< A PassRole.
  std::string reader;
  std::string engine;
  std::string decoder;
  std::string mount;
  int batch = 0;
  int threads_used = 0;
  int depth = 0;

  std::uint64_t images = 0;
  std::uint64_t skipped = 0;
  std::uint64_t batches = 0;
  std::uint64_t encoded_bytes = 0;
  std::uint64_t bytes_read = 0;
  std::uint64_t files_opened = 0;
  double seconds = 0;
  double cpu_seconds = 0;
  double usable_cpus = 0;
  double throttled_seconds = 0;  ///< See Cgroup::throttled_seconds.
  double first_batch_ms = 0;
  std::map<std::string, Histogram> stages;
  std::vector<RatePoint> timeline;

  std::string cache = "unproven";  ///< A CacheState.
  std::optional<double> storage_bytes;
  std::optional<double> storage_operations;
  std::map<std::string, double> nfs_rpcs;
  std::optional<double> nfs_round_trip_ms;
  double other_cpus = 0;              ///< CPUs that other programs, or the hypervisor, kept busy.
  std::optional<double> other_bytes;  ///< What others read and wrote on the device meanwhile.

  std::optional<double> step_ms;
  std::optional<double> accelerator_utilization;
  std::optional<double> stall_seconds;

  std::vector<RankFigures> ranks;  ///< Empty for a single process.

  // Set by `diagnose`.
  std::string bottleneck = "unclear";
  std::string rule;      ///< The id of the one that decided,
  Figures figures;       ///< what it went by,
  std::string evidence;  ///< and these in words.
  std::optional<double> iops_share;
  std::optional<double> bandwidth_share;
  std::optional<double> open_share;
  std::optional<double> accelerator_busy;  ///< The utilisation that the whole pass bears out.
  std::vector<std::string> warnings;

  std::optional<double> other_operations;  ///< Other programs' reads on the device meanwhile.

  // On an object store: see RequestCounts.
  std::optional<double> requests;
  std::optional<double> retries;
  std::optional<double> refusals;

  std::optional<double> frames_decoded;  ///< Of video: see Stats.

  // See Stats. Of several ranks, the largest.
  std::optional<double>
      fetcher_busy;  ///< The busiest fetching thread's CPU time, as a share of the pass.
  std::optional<double> lock_wait_share;  ///< Of the decode threads' time.

  bool is_cut = false;  ///< The time limit ended it early.

  double images_per_s() const { return ratio(images, seconds); }
  double batch_ms() const { return ratio(seconds * 1e3 * batch, images); }
  double cpu_ms_per_image() const { return ratio(cpu_seconds * 1e3, images); }
  double frames_decoded_per_image() const { return ratio(frames_decoded.value_or(0), images); }
  /// Whether its rate is too much a matter of chance and of starting up to be quoted.
  bool is_tiny() const { return images < kFewestImages; }
  bool is_short() const { return seconds < 1 || batches < 8; }

  bool has_role(PassRole wanted) const { return role == name_of(wanted); }
  CacheState cache_state() const {
    return find_named<CacheState>(cache).value_or(CacheState::unproven);
  }
  Bottleneck limit() const {
    return find_named<Bottleneck>(bottleneck).value_or(Bottleneck::unclear);
  }
  bool reads_memory() const { return mount == kMemoryMount; }
  bool is_users_loader() const { return engine == kUsersLoader; }
  bool decodes() const;

  /// Empty if the pass had no such stage.
  const Histogram& stage(Stage which) const;
  /// The share of the time that it was at work: of the decode threads, the reads in flight (open
  /// and read) or the consumer (wait_batch).
  double busy(Stage which) const;
  /// The share of the decode threads' time that went to unpacking, decoding and resizing.
  double working_share() const;
  /// Such as "load/raw/batch:64/mount:ext4-1".
  std::string name() const;
};

/// The making of one reader's copies.
struct Conversion {
  std::string reader;
  std::string mount;
  bool resized = false;
  bool packed = false;
  std::uint64_t images = 0;
  std::uint64_t distinct_images = 0;  ///< Fewer if images repeat, as separately stored bytes.
  double bytes_per_image = 0;
  std::optional<double> seconds_per_image;  ///< Reading, converting, writing and flushing.
  int shorter_side = 0;                     ///< If the resized copies keep their shape.
  int keyframe_interval = 0;                ///< If the copies are videos.
};

struct DataShape {
  std::string format;  ///< A Format's name, or that of the user's own reader.
  bool synthetic = false;
  std::string mount;
  std::uint64_t files = 0;
  std::uint64_t samples = 0;
  bool samples_estimated = false;  ///< From the size of unindexed shards.
  std::uint64_t classes = 0;
  std::uint64_t ignored = 0;
  double mean_bytes = 0;
  std::optional<double> mean_megapixels;
  double shuffle_run = 1;  ///< Neighbours that a shuffle leaves together, on average.
  double list_seconds = 0;
  std::vector<std::string> other_mounts;  ///< If some of its files lie there.
  bool label_file_per_image = false;      ///< As in a YOLO set. The passes do not read those.
  std::uint64_t reads_per_epoch = 0;
  std::optional<double> list_requests;  ///< To an object store, for listing and opening.

  // Of video, whose samples are frames.
  std::optional<double> keyframe_interval;
  std::uint64_t frame_step = 1;
  std::uint64_t clip = 1;

  bool has_masks = false;  ///< The passes load them, and `mean_bytes` includes them.
  std::optional<std::uint64_t> samples_in_chunk;  ///< Of arrays: see ArrayFacts.

  /// Where each image is a file.
  double files_per_sample() const { return has_masks ? 2 : 1; }
  bool are_arrays_as_stored() const { return samples_in_chunk && !mean_megapixels; }
  bool is_grouped() const { return keyframe_interval.has_value(); }
};

struct Settings {
  std::string size;
  std::string fit;
  std::string dtype;
  std::string layout;
  std::string cache;
  std::uint64_t shuffle_buffer = 0;
  int ranks = 1;
  std::string accelerator;  ///< Such as "one H100 on ResNet-50"; empty without one.
  double crop_share = 1;
  int accelerators = 0;  ///< That the step stands for, on all ranks.
  int shrunk_by = 1;     ///< A workload's samples, and with them its step, to fit the time.
  std::string augment;   ///< An Augmentation, or "custom"; empty without steps.
};

/// One checkpoint of all ranks, written beside the first row's loading.
struct Checkpoint {
  std::string mount;
  double bytes = 0;
  double seconds = 0;  ///< Until the last rank's fsync returned.
  double bytes_per_s = 0;
  double images_per_s = 0;         ///< Of the loader meanwhile,
  double images_per_s_before = 0;  ///< and before the first checkpoint.
  bool is_whole = true;            ///< False if the time limit cut it short.

  /// The loading time that it cost.
  double lost_seconds() const {
    return seconds * std::max(1 - ratio(images_per_s, images_per_s_before), 0.0);
  }
};

/// Where a camera's frame spends its latency, on average.
struct FrameTimes {
  double thread_wait_ms = 0;
  double decode_ms = 0;
  double resize_ms = 0;
  double detector_wait_ms = 0;
  double step_ms = 0;
};

/// Frames that fall due on a clock.
struct LiveStreams {
  std::string reader;
  int streams = 0;
  double fps = 0;
  std::uint64_t frames = 0;
  std::uint64_t late_frames = 0;
  double latency_ms_p50 = 0;
  double latency_ms_p99 = 0;
  int streams_held = 0;

  int batch = 1;  ///< The most frames in one step of the detector.
  double seconds = 0;

  // Of videos that play as cameras.
  std::optional<FrameTimes> times;
  std::string limit;  ///< The Bottleneck that sets `streams_held`.

  /// The share of the frames that may be late.
  static constexpr double kLateShare = 0.01;
  bool keeps_up() const { return frames > 0 && ratio(late_frames, frames) <= kLateShare; }
};

/// A mount while another program ran. The figures cover every process that used it.
struct WatchedMount {
  std::string mount;
  std::optional<double> operations_per_s;
  std::optional<double> bytes_per_s;
  std::optional<double> in_flight;
  std::optional<double> latency_ms;
  std::map<std::string, double> nfs_rpcs_per_s;
  bool is_counted = true;  ///< False if the kernel has no live counters for it, as for FUSE.
  std::optional<double> program_share;  ///< Of its bytes, those that the program fetched.
};

/// Another program's process tree, averaged over the time in which it was reading.
struct Watched {
  double seconds = 0;
  int samples = 0;
  int processes = 0;
  double cpus_busy = 0;
  double usable_cpus = 0;
  std::optional<double> run_queue_wait;  ///< Threads that were ready to run and had no CPU.
  double throttled_share = 0;
  double waiting_for_io = 0;  ///< Threads asleep on storage,
  std::optional<double>
      waiting_in_metadata;             ///< and those of them in open, stat, close or a listing.
  std::optional<double> busy_threads;  ///< Threads that read files and hardly ever slept.
  std::optional<double> read_bytes_per_s;
  std::optional<double> storage_bytes_per_s;
  std::vector<WatchedMount> mounts;  ///< The one that the program loads from first.
  std::optional<int> exit_status;
  double watcher_cpu_share = 0;      ///< What watching cost, of one core.
  std::optional<Training> training;  ///< Unset without the hook.
  std::optional<Training> validation;
  std::vector<Gpu> gpus;          ///< Empty without NVML.
  bool reads_are_visible = true;  ///< False for another user's process.
  double idle_seconds = 0;        ///< Before and after the loading. They are left out.
  double other_cpus = 0;  ///< Of its CPUs, those that other programs or the hypervisor kept busy.
  std::optional<OutsideLoop> outside_loop;
  std::optional<int> exit_signal;  ///< If one ended it. `exit_status` is then 128 more.
  bool was_stopped = false;        ///< By us, when the time was over.
};

struct AdviceStep {
  std::string kind;  ///< A ChangeKind.
  std::string text;  ///< Such as "pack into tar shards". `diagnose` writes it if it is empty.
  Figures figures;
};

struct Advice {
  std::string kind;                    ///< That of the step which matters most.
  std::string change;                  ///< The steps and the conditions as a sentence.
  std::optional<double> images_per_s;  ///< Unset where no rate can be foreseen.
  bool measured = false;
  std::optional<double> speedup;
  std::optional<double> epoch_seconds;
  std::optional<double> conversion_seconds;
  std::optional<double> conversion_bytes;
  std::optional<double> pays_after_epochs;
  std::map<std::string, double> needs;  ///< What the change takes: iops, bytes_per_s, cpus, depth.
  std::vector<AdviceStep> steps;
  std::vector<Statement> conditions;
  std::string loader;  ///< The LoaderKind that it applies to, and that `speedup` starts from.
  std::optional<double> fed_share;  ///< Of what the accelerators take, if it stays below that.
  Statement recipe;                 ///< What applies it,
  std::string how;        ///< as a command or a line of code for that loader. It holds no names.
  std::string framework;  ///< The Framework of the user's own loader.
  std::vector<Statement> effects;  ///< On what the model is trained on,
  std::string effect;              ///< and these in words. Empty if that stays as it is.
};

/// A change to the user's own loader that was tried. Its passes have this `reader`.
struct Trial {
  std::string reader;
  std::vector<AdviceStep> steps;
  std::string how;
  std::string builds_on;  ///< The reader of the trial that its last step was added to.
  bool cold = false;      ///< Whether its files were evicted.
};

struct PytorchVerdict {
  double images_per_s = 0;
  std::string bottleneck = "unclear";
};

/// What one mount delivers of the data, whatever the CPUs can decode.
struct StorageVerdict {
  std::string mount;
  double delivers_images_per_s = 0;
  double delivers_bytes_per_s = 0;
  std::string limit = "unclear";  ///< The Bottleneck of reading alone.
  bool measured = true;           ///< Else it follows from the probe's ceilings.
  bool is_lower_bound = false;

  // Unset without an accelerator.
  std::optional<double> needs_bytes_per_s;
  std::optional<double> needs_iops;
  std::optional<double> accelerators_fed;
  std::optional<bool> passes;
};

struct Verdict {
  std::string bottleneck = "unclear";
  std::string rule;  ///< As in a Pass. Empty if nothing was loaded.
  Figures figures;
  std::vector<Statement> statements;
  std::vector<std::string> sentences;  ///< One for each statement.
  std::optional<double> epoch_seconds;
  std::optional<int> pytorch_workers;
  std::optional<PytorchVerdict> pytorch;
  std::optional<bool> fits_in_memory;
  std::optional<double> later_epoch_seconds;
  std::optional<double> requests_per_epoch;
  std::optional<double> dollars_per_epoch;  ///< For those, on Amazon S3.
  std::optional<StorageVerdict> storage;    ///< Of the first row's mount, with an accelerator.
  std::vector<StorageVerdict> ranking;      ///< Of several mounts, best first.
};

struct Result {
  std::string version;
  std::string date;
  std::string command;
  /// `command` with placeholders for names, which `redacted` puts there.
  std::string public_command;
  std::map<std::string, std::string> context;  ///< Google Benchmark's: values are JSON text.
  Machine machine;
  std::vector<Mount> mounts;
  Settings settings;
  std::optional<DataShape> data;
  std::vector<Probe> probes;
  std::vector<Pass> passes;
  std::vector<Conversion> conversions;
  std::optional<LiveStreams> live;
  std::optional<Watched> watched;
  std::vector<Problem> problems;  ///< The first thousand.
  std::vector<std::string> notes;

  // Set by `diagnose`.
  Verdict verdict;
  std::vector<Advice> advice;

  std::vector<Trial> trials;
  std::vector<LiveStreams> cameras;  ///< At each batch size. `live` is the one of the verdict.

  std::optional<Workload> workload;  ///< Unset only in results of earlier releases.
  std::vector<Checkpoint> checkpoints;

  /// Null if there is none.
  const Probe* probe_of(const std::string& mount) const;
  const Mount* mount_of(const std::string& label) const;
  const Conversion* conversion_of(const std::string& reader, const std::string& mount) const;
  const Pass* diagnostic(PassRole role, const std::string& reader, const std::string& mount) const;

  Capabilities capabilities_of(const std::string& mount) const;
};

/// The repetitions of one row of the table. It points into a Result.
struct Case {
  std::vector<const Pass*> passes;  ///< From slowest to fastest.

  /// The median pass, which the row shows.
  const Pass& typical() const { return *passes[(passes.size() - 1) / 2]; }
  double images_per_s() const { return typical().images_per_s(); }
  /// The standard deviation of images/s over its mean; unset for one repetition.
  std::optional<double> spread() const;
  bool is_noisy() const { return spread().value_or(0) > 0.1; }
  /// The label that all its passes have, or else "mixed".
  std::string cache() const;
};

/// The load passes by row, in the order in which the rows first appear.
std::vector<Case> cases_of(const Result& result);

/// The first row, and its like on each other mount.
std::vector<const Pass*> first_rows_by_mount(const Result& result);

/// The verdict's ranking, or else its one StorageVerdict, if it has one.
std::vector<StorageVerdict> storage_by_mount(const Result& result);

/// The one of median bandwidth, of one or more.
Checkpoint typical_of(std::vector<Checkpoint> checkpoints);

/// The workload that the figures of `result` imply, with one kind of sample.
Workload implied_workload(const Result& result);

/// The sample standard deviation of `values` over their mean; 0 for fewer than two.
double relative_spread(const std::vector<double>& values);

/// Of one value or more.
double median_of(const std::vector<double>& values);

/// One pass out of each rank's: totals over the common window, and merged histograms.
Pass merge_ranks(const std::vector<Pass>& ranks);

/// `result` without host names, user names, server addresses, paths and names from the data.
Result redacted(Result result);

}  // namespace feedbench

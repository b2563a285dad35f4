#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "feedbench/core/clock.h"
#include "feedbench/result/kinds.h"

/// What `watch` saw inside a training program. docs/watch.md defines each field.
namespace feedbench {

/// The mean size of the images that a step was given, or returned.
struct MeanSize {
  double shorter_side = 0;
  double pixels = 0;
};

/// One part of the making of a sample, without the parts that it calls.
struct SampleStep {
  static constexpr const char* kRead = "read";
  static constexpr const char* kDecode = "decode";
  static constexpr const char* kRest = "rest of __getitem__";
  static constexpr const char* kCollate = "collate";
  static constexpr const char* kHdf5 = "HDF5";
  static constexpr const char* kLoadImage = "load_image";  ///< Ultralytics' first resize.

  std::string name;
  double ms_per_image = 0;
  std::optional<double> cpu_ms_per_image;
  std::optional<double> blocked_ms_per_image;  ///< Asleep: neither on a CPU nor waiting for one.
  std::optional<MeanSize>
      input;  ///< Set for a transform of images, and for a decoder that shows it.
  std::optional<MeanSize> output;
  bool keeps_form = false;  ///< It returned images of the type and size that it was given.

  bool decodes() const { return name == kDecode; }
  /// Some decoders read the file themselves.
  bool may_read() const { return name == kRead || decodes() || name == kHdf5; }
};

struct TrainingRank {
  int rank = 0;
  double images_per_s = 0;
  double waiting_share = 0;
  double step_ms = 0;
};

struct WaitingPoint {
  double seconds = 0;  ///< Since the program started.
  double waiting_share = 0;
};

/// What a loader is like, as far as advice must fit it.
struct LoaderTraits {
  std::string framework = "dataloader";  ///< A Framework.
  std::string container;                 ///< A Container; empty if it is none of them.
  bool is_hand_written = false;          ///< Its data set is no library's.
  std::optional<int> most_workers;       ///< That its framework or its shards allow on a rank.
  bool may_repeat = false;               ///< Each worker may give all of the samples.
  bool has_generator = false;            ///< Of random numbers, which workers would each copy.
  bool follows_epochs = false;
  bool has_masks = false;
  bool has_boxes = false;
  bool turns_upright = false;  ///< Its decoding follows the EXIF orientation.
  /// The shorter side from which its steps give the same pictures. Unset if they go by the stored
  /// size, as RandomCrop does, or were not seen to rescale.
  std::optional<int> needed_side;
  std::vector<int> chunk;   ///< Of an HDF5 array: the samples in a chunk, and a sample's shape.
  std::string thread_pool;  ///< Whose threads a worker's are: "torch", "opencv" or "blas".

  /// `speedup` knows its libraries' versions, and is not in use yet.
  bool may_speed_up = false;
  bool stacks_plainly = false;  ///< With PyTorch's default collate function.

  // Of tf.data.
  std::vector<std::string> serial_maps;  ///< Functions that run on one element at a time.
  bool prefetches = false;

  bool is(Framework wanted) const { return framework == name_of(wanted); }
  bool is_in(Container wanted) const { return container == name_of(wanted); }
};

/// The CPU time for each image, of the work that `speedup` does faster.
struct SpeedupCosts {
  double jpeg_ms = 0;       ///< Pillow's decoding of baseline JPEGs.
  double pillow_ms = 0;     ///< Its other operations on pixels.
  double blur_ms = 0;       ///< torchvision's.
  double to_tensor_ms = 0;  ///< A Compose's steps from an image to a normalised tensor.
};

/// One loader in its steady state. With several ranks, the rate is their total, and the rest is of
/// the rank that waits most.
struct Training {
  std::string loader;   ///< A LoaderKind.
  std::string dataset;  ///< Its class.
  std::string line;     ///< Where the program makes it, as "file:line". `redacted` removes it.
  std::map<std::string, std::string> versions;
  int batch = 0;
  int workers = 0;
  int prefetch = 0;
  bool persistent_workers = false;
  std::optional<std::uint64_t> samples;

  double images_per_s = 0;
  double waiting_share = 0;
  double step_ms = 0;
  double loop_cpu_ms_per_image = 0;  ///< Of the thread that takes the batches.
  std::uint64_t batches = 0;
  double seconds = 0;
  double startup_seconds = 0;
  int epoch_starts = 0;
  double epoch_start_share = 0;  ///< Of the time, waiting for workers to stop and start again.
  std::vector<WaitingPoint> timeline;
  std::vector<TrainingRank> ranks;  ///< Empty for a single process.
  std::optional<int> slowest_rank;

  std::vector<SampleStep> steps;       ///< Costliest first.
  std::optional<double> ms_per_image;  ///< Of all steps.
  std::optional<double> cpu_ms_per_image;
  std::optional<double> worker_cpu_ms_per_image;  ///< The same, with a worker's other threads.
  std::optional<int> worker_cpus;                 ///< That the workers may run on, together.
  std::optional<int> worker_threads;

  double memory_bytes = 0;
  std::optional<double>
      worker_growth_bytes;  ///< Of one worker's private memory, if it was still growing.
  double batch_bytes = 0;
  std::optional<double> shm_bytes;
  bool uses_gpu = false;

  LoaderTraits traits;
  double rate_error = 0;  ///< The standard error of `images_per_s`, as a share of it.
  std::optional<double> handover_ms_per_image;  ///< What workers would add, if it has none.
  std::optional<SpeedupCosts> speedup_costs;

  int rank_count() const { return ranks.empty() ? 1 : static_cast<int>(ranks.size()); }
  /// The largest that a step was given.
  MeanSize stored_size() const {
    MeanSize stored;
    for (const SampleStep& step : steps) {
      if (step.input && step.input->pixels > stored.pixels) stored = *step.input;
    }
    return stored;
  }
  /// The rate if training never waited.
  double demand() const { return ratio(images_per_s, std::max(1 - waiting_share, 1e-6)); }
};

struct FunctionShare {
  std::string name;
  double share = 0;
};

/// A training loop without the hook, as far as it shows from outside.
struct OutsideLoop {
  bool from_stacks = false;             ///< py-spy's.
  std::optional<double> waiting_share;  ///< Without stacks, a bound: of a loop that reads itself.
  int workers = 0;
  std::optional<double> resting_share;  ///< Of the time, all workers waited for the loop,
  std::optional<double> working_share;  ///< and one on average ran, or waited for a CPU or storage.
  std::vector<FunctionShare> functions;  ///< Where the making of batches was, mostly.
};

struct Gpu {
  std::string name;
  double utilization = 0;  ///< The share of the time in which any kernel ran.
  bool used = false;       ///< By the watched program, as far as can be told.
  bool is_shared = false;  ///< With another program, so its utilisation says nothing of this one.
};

}  // namespace feedbench

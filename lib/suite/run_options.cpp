#include <fmt/format.h>

#include <algorithm>

#include "feedbench/core/address.h"
#include "feedbench/host/machine.h"
#include "feedbench/readers/memory_reader.h"
#include "suite/pass_counters.h"
#include "suite/phases.h"
#include "suite/workloads/twin.h"

namespace feedbench {
namespace {

// Reading ahead takes at most this share of the memory that the batches leave.
constexpr double kReadAheadShare = 1.0 / 8;

std::vector<int> without_repeats(const std::vector<int>& batches) {
  std::vector<int> distinct;
  for (const int batch : batches) {
    if (std::count(distinct.begin(), distinct.end(), batch) == 0) distinct.push_back(batch);
  }
  return distinct;
}

void suit_to_workload(RunOptions& options) {
  const bool has_data = !options.data.empty() || !options.own_readers.empty();
  if (has_data && options.workload.data)
    throw UsageError("a workload makes its own data: give either that or DATA");
  if (has_data) return;
  if (!options.workload.data) options.workload.data = {.like = name_of(options.like)};
  const WorkloadData& data = *options.workload.data;
  LoaderOptions& loader = options.loader;
  if (!data.has_images() && decodes_images(loader.decoder))
    throw UsageError(fmt::format("the workload's samples are no images, so {} must be none",
                                 option_name("the decoder", "--decoder")));
  for (const SampleKind& kind : data.sizes)
    loader.limits.max_record_bytes =
        std::max<std::uint64_t>(loader.limits.max_record_bytes, std::llround(2 * kind.bytes));
  if (const double cpu_ms = options.workload.settings.cpu_ms_per_image;
      cpu_ms > 0 && decodes_images(loader.decoder))
    loader.make_decoder = drawn_out(decoder_named(loader.decoder), cpu_ms);
  // Such data is measured where it is written, as DATA is.
  if (data.keyframe_interval > 0 && !options.on.empty()) {
    if (options.on.size() > 1) throw UsageError("this workload runs on one mount at a time");
    options.work_dir = std::exchange(options.on, {})[0];
  }
}

// Making a Loader checks its options too.
double bytes_of_batches(LoaderOptions options, int batch) {
  options.batch_size = static_cast<std::size_t>(batch);
  const Loader loader(std::make_shared<MemoryReader>(), options);
  if (!decodes_images(options.decoder)) return 0;
  return static_cast<double>((loader.options().prefetch + 1) * options.batch_size *
                             options.transform.image_bytes());
}

}  // namespace

RunOptions validated(RunOptions options) {
  std::vector<int>& batches = options.batches;
  if (batches.empty() || *std::min_element(batches.begin(), batches.end()) < 1)
    throw UsageError("each batch size must be 1 or more");
  if (options.streams > 0 &&
      (options.fps <= 0 || options.stream_seconds <= 0 || options.team->size() > 1)) {
    throw UsageError(fmt::format("{} needs a single rank, and an {} above 0",
                                 option_name("streams", "--streams"), option_name("fps", "--fps")));
  }
  if (options.max_requests > 0 && options.max_requests < kFewestRequests)
    throw UsageError(fmt::format("max_requests must be {} or more", kFewestRequests));
  // The copies lie on a disk, and "auto" is that engine for an address.
  if (find_named<EngineKind>(options.loader.engine) == EngineKind::curl && !options.data.empty() &&
      is_address(options.data[0]))
    options.loader.engine = name_of(EngineKind::automatic);
  if (options.repetitions < 1) throw UsageError("the repetitions must be 1 or more");
  if (options.checkpoint_every_seconds > 0 && options.checkpoint_bytes <= 0)
    throw UsageError(fmt::format("{} needs {}",
                                 option_name("checkpoint_every_seconds", "--checkpoint-every"),
                                 option_name("checkpoint_bytes", "--checkpoint-gb")));
  suit_to_workload(options);
  batches = without_repeats(batches);
  const double cpus = cpus_of_rank(*options.team);
  if (options.loader.threads == 0) options.loader.threads = static_cast<int>(std::ceil(cpus));
  options.shards.limits = options.loader.limits;

  const int largest = *std::max_element(batches.begin(), batches.end());
  const double bytes = bytes_of_batches(options.loader, largest);
  const double spare_bytes = available_memory_bytes() - bytes;
  if (spare_bytes < 0) {
    throw UsageError(
        fmt::format("batches of {} need {:.0f} MB, more than the memory there is: lower {} or {}",
                    largest, bytes / 1e6, option_name("batches", "--batch"),
                    option_name("the transform's size", "--size")));
  }
  options.loader.read_ahead_bytes = std::min(
      options.loader.read_ahead_bytes, static_cast<std::size_t>(kReadAheadShare * spare_bytes));
  return options;
}

}  // namespace feedbench

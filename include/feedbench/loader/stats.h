#pragma once

#include <array>
#include <string_view>
#include <vector>

#include "feedbench/core/histogram.h"
#include "feedbench/core/names.h"
#include "feedbench/io/engine.h"

namespace feedbench {

/// Stages overlap, so their times are not slices of a total.
enum class Stage : std::uint8_t {
  open,    ///< From a read's start until its file is open.
  read,    ///< From then until its bytes have arrived.
  unpack,  ///< Splitting into records: CRCs, protobuf, tar, inflating.
  decode,
  resize,       ///< With colour conversion and normalising.
  wait_input,   ///< A decode thread waits for bytes.
  wait_output,  ///< A decode thread waits for the consumer to take a batch.
  wait_batch,   ///< The consumer waits in Loader::next.
};

template <>
struct NamesOf<Stage> {
  static constexpr std::array kNames = {"open",   "read",       "unpack",      "decode",
                                        "resize", "wait_input", "wait_output", "wait_batch"};
};
inline constexpr auto kStageNames = NamesOf<Stage>::kNames;

struct TraceEvent {
  static constexpr int kConsumer = -1;
  static constexpr int kEngine = -2;  ///< Its events overlap.

  Stage stage;
  int thread;  ///< A decode thread's number, or one of the above.
  Instant begin;
  Instant end;
};

/// One epoch so far.
struct Stats {
  const Histogram& operator[](Stage stage) const { return stages[static_cast<std::size_t>(stage)]; }

  Instant started;  ///< Before the first read was submitted.
  std::uint64_t batches = 0;
  std::uint64_t images = 0;  ///< Delivered to the consumer.
  std::uint64_t skipped = 0;
  std::uint64_t warned = 0;
  std::uint64_t encoded_bytes = 0;  ///< Of the delivered images.
  std::uint64_t bytes_read = 0;     ///< From files, read-ahead included.
  std::uint64_t page_bytes = 0;     ///< The same, with each whole file rounded up to 4 KiB.
  std::array<Histogram, kStageNames.size()> stages;
  std::vector<TraceEvent> trace;     ///< Only with LoaderOptions::trace.
  RequestCounts sent;                ///< To an object store, for the reads that have ended.
  int found_depth = 0;               ///< See Engine::found_depth.
  std::uint64_t frames_decoded = 0;  ///< Of video, those that were only needed for others included.
  /// The CPU time of the busiest of the threads that only fetch.
  Duration busiest_fetcher{};
  Duration lock_wait{};  ///< Of all decode threads, for the lock that they share.
};

}  // namespace feedbench

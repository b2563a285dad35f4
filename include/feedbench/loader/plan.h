#pragma once

#include <cstdint>
#include <limits>
#include <span>
#include <vector>

#include "feedbench/core/clock.h"
#include "feedbench/readers/reader.h"
#include "feedbench/store/store.h"

namespace feedbench {

inline constexpr std::uint64_t kUnlimited = std::numeric_limits<std::uint64_t>::max();

struct PlanOptions {
  bool shuffle = true;
  std::uint64_t seed = 0;
  std::uint64_t epoch = 0;
  int rank = 0;
  int world_size = 1;
  /// Give every rank the same number of samples, by repeating the epoch's first few at its end as
  /// PyTorch's DistributedSampler does; and the same number of batches even if samples are skipped.
  bool equal_shares = false;
  /// Shares are whole multiples of this many records. Loader::plan sets it to a video's clip.
  std::uint64_t clip = 1;
  /// This process's part of its rank's share, as for a DataLoader's worker.
  int worker = 0;
  int workers = 1;
  /// The parts are batches of this many records, or clips. If the workers take turns, from the
  /// first on, only the last batch of all can be short.
  std::uint64_t worker_batch = 1;
  /// Loader::plan counts streams, so that they need not be dealt out whole.
  bool splits_streams = false;
  /// These two decide which samples each rank gets, and must be the same on all ranks. `seed` and
  /// `epoch` then only order a rank's own share, and may differ. Unset: they are those two.
  std::optional<std::uint64_t> share_seed;
  std::optional<std::uint64_t> share_epoch;
  /// See Plan::shuffle_bytes. Unset: Loader::plan takes Loader::suited_shuffle_bytes.
  std::optional<std::uint64_t> shuffle_bytes;
  /// A shuffle may cut the ranges of a small set into slices, so that each rank and worker gets
  /// some of most classes. Loader::plan sets it if the reader can fetch a slice by itself.
  bool slices_ranges = false;
};

/// Some neighbouring records of a unit.
struct Slice {
  std::uint32_t first = 0;
  std::uint32_t records = 0;
};

/// What one epoch reads, in order. A bad sample counts as a record wherever records are counted.
struct Plan {
  std::vector<std::uint32_t> units;
  std::uint64_t seed = 0;                   ///< For the shuffle buffer and each sample's decoder.
  std::uint64_t first_record = 0;           ///< Records before this one belong to another rank,
  std::uint64_t records = kUnlimited;       ///< as do those past this many more.
  std::uint64_t resume_at = 0;              ///< A Batch::position: what came before it is left out.
  std::uint64_t stream_bytes = kUnlimited;  ///< Read only this much of each stream, to sample it.

  /// If `tick` is set, `units_per_tick` units fall due at each tick, and none is fetched before.
  Duration tick{};
  std::size_t units_per_tick = 1;

  /// If skipping leaves fewer batches than `records` would have made, go round again until there
  /// are as many, since other ranks would wait for them. Positions then go on past `records`.
  bool fill_up = false;
  /// With `fill_up` and `resume_at`: the batches that came before. Unset: as if none was skipped.
  std::optional<std::uint64_t> resume_after_batches;

  /// Without a shuffle buffer, a video's clips are drawn from several keyframe groups in turn.
  bool mixes_groups = false;
  std::uint64_t stop_at = kUnlimited;  ///< A position: it and what follows are left out.
  /// The last so many of `records` only make shares equal, and are another rank's too.
  std::uint64_t padding = 0;
  /// Without a LoaderOptions::shuffle_buffer, records of this many bytes in all are held back and
  /// drawn at random.
  std::uint64_t shuffle_bytes = 0;
  /// If not empty: for each of `units`, the records of it that the plan has.
  std::vector<Slice> slices;

  /// Of the unit at this place in the plan. A stream that nobody has counted has no records.
  Slice slice_at(std::size_t place, std::span<const Unit> all) const {
    return slices.empty() ? Slice{0, all[units[place]].records} : slices[place];
  }
};

/// Pure: the same arguments give the same plan on every machine. Ranks get disjoint shares that
/// differ by at most one record, except that streams which nobody has counted are dealt out whole.
/// Throws UsageError for a wrong rank or worker, or for `equal_shares` of uncounted streams.
Plan make_plan(std::span<const Unit> units, const PlanOptions& options = {});

/// The reader's units with every stream's `records` filled in, which takes reading the streams
/// once: see `scan_once`.
std::vector<Unit> count_records(const Reader& reader, const Store& store,
                                const std::function<void()>& on_wait = {});

/// The records in `units`; unset if a stream among them is uncounted.
std::optional<std::uint64_t> total_records(std::span<const Unit> units);

/// A stream is read in pieces of this size: the largest NFS read, and a whole number of any cloud
/// disk's operations.
inline constexpr std::uint64_t kStreamChunkBytes = 1 << 20;

/// The reads that one pass over all of `units` makes.
std::uint64_t total_reads(std::span<const Unit> units);

/// A shuffle buffer of this size gives a batch at least two thirds of the classes that a perfect
/// shuffle would, though each of `units` holds one class alone.
std::uint64_t bytes_that_mix(std::span<const Unit> units, std::size_t batch_size);

}  // namespace feedbench

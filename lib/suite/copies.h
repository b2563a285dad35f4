#pragma once

#include "feedbench/prepare/recode.h"
#include "feedbench/prepare/synthetic.h"
#include "feedbench/readers/dataset.h"
#include "feedbench/readers/memory_reader.h"
#include "suite/source.h"

namespace feedbench {

inline constexpr double kNoLimit = std::numeric_limits<double>::infinity();

/// Work stops at whichever comes first.
struct WorkLimit {
  /// Never before the first sample.
  bool is_spent(std::uint64_t samples_done, Instant start, std::uint64_t bytes_done) const {
    return samples_done > 0 &&
           (samples_done >= samples || seconds_since(start) >= seconds || bytes_done >= bytes);
  }

  std::uint64_t samples = 0;
  double seconds = 0;
  std::uint64_t bytes = 0;
};

/// Distinct samples in memory, from which copies are written.
struct SampleSet {
  std::shared_ptr<MemoryReader> samples = std::make_shared<MemoryReader>();
  double seconds_per_image = 0;
  std::size_t repeats = 0;       ///< Those of them that hold the image of another.
  bool is_evenly_mixed = false;  ///< See Source.
  /// Set for opaque samples. They only give the sizes, and each copy is noise of its own.
  std::optional<std::uint64_t> noise_seed;

  std::uint64_t mask_bytes = 0;  ///< Of all. If one has a mask, each has.

  void add_with_mask(std::string key, Record record, std::string mask);
  /// What copy `number` holds, in `room` if need be.
  Bytes content_of_copy(std::uint64_t number, std::vector<std::uint8_t>& room) const;
  double mean_bytes() const { return ratio(samples->held_bytes(), samples->size()); }
};

/// Throws UsageError if no sample of `plan` is any good.
SampleSet gather(const std::shared_ptr<const Reader>& reader, Plan plan,
                 const LoaderOptions& options, Recoding recoding, const WorkLimit& limit);

SampleSet synthesise(SyntheticKind kind, std::uint64_t seed, int threads, const WorkLimit& limit);

struct Copies {
  std::shared_ptr<const Reader> reader;
  std::uint64_t images = 0;
  double bytes = 0;
  double seconds = 0;  ///< Flushing included.
};

/// How copies are stored.
struct Packing {
  DatasetFormat format = DatasetFormat::files;
  double samples_per_file = kNoLimit;  ///< At most. No shard has more than 32 MiB, or one sample.
  bool indexed = true;
  bool gzip = false;
};

/// Writes `set` into the new folder `folder`, over and over if more are allowed.
/// With `one_at_a_time`, storage gets a write only when the one before is done.
Copies write_copies(const SampleSet& set, const Packing& packing, const std::string& folder,
                    const ShardOptions& options, const WorkLimit& limit, bool one_at_a_time);

/// Whether storage returns the first of the copies as they were written.
bool reads_back_as_written(const Source& copies, const SampleSet& set, const LoaderOptions& loading,
                           double seconds);

}  // namespace feedbench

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
  std::uint64_t samples = 0;
  double seconds = 0;
  std::uint64_t bytes = 0;
};

/// Distinct samples in memory, from which copies are written.
struct SampleSet {
  std::shared_ptr<MemoryReader> samples = std::make_shared<MemoryReader>();
  double seconds_per_image = 0;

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

/// Writes `samples` into the new folder `folder`, over and over if more are allowed.
/// With `one_at_a_time`, storage gets a write only when the one before is done.
Copies write_copies(const MemoryReader& samples, DatasetFormat format, const std::string& folder,
                    const ShardOptions& options, const WorkLimit& limit, bool one_at_a_time);

/// Whether storage returns the first of the copies as they were written.
bool reads_back_as_written(const Source& copies, const MemoryReader& samples,
                           const EngineFactory& make_engine);

}  // namespace feedbench

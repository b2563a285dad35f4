#pragma once

#include "suite/copies.h"

/// Between real samples and a WorkloadData, in both directions.
namespace feedbench {

/// The data that `reader` gives, of which `few` are some samples.
WorkloadData describe_data(const Reader& reader, DatasetFormat format, const MemoryReader& few,
                           const Limits& limits);

/// The kinds of the samples that passes `delivered`, which tell only their bytes, and if decoded
/// their codecs and dimensions. The rest is that of the nearest of the `surveyed`.
std::vector<SampleKind> summarise_delivered(std::vector<SampleKind> delivered,
                                            const std::vector<SampleKind>& surveyed);

/// That of `data`, or one that is read in the same way if it cannot be written. Throws UsageError.
DatasetFormat container_of_twin(const WorkloadData& data);

/// The name of the reader that takes such data as it is.
std::string reader_of(DatasetFormat format);

/// Samples that are distributed as the `sizes` of `data`, in an order of which any stretch is too.
/// Past `limit.seconds`, images repeat.
SampleSet make_twin_samples(const WorkloadData& data, std::uint64_t seed, int threads,
                            const WorkLimit& limit);

/// What a report must say of a twin that is not quite like `data`.
std::vector<std::string> notes_on_twin(const WorkloadData& data, double mean_bytes);

/// Decoders that take at least that much CPU time for each image.
DecoderFactory drawn_out(DecoderFactory make_decoder, double cpu_ms_per_image);

/// Writes data whose samples are decoded in groups into the new folder `folder`. Throws UsageError.
void write_grouped_twin(const WorkloadData& data, const std::string& folder,
                        std::uint64_t most_bytes);

}  // namespace feedbench

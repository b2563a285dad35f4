#pragma once

#include "feedbench/prepare/prepare.h"
#include "prepare/destination.h"

namespace feedbench {

/// What `prepare` writes into its Destination: resized files, shards, videos or arrays.
class Output {
 public:
  virtual ~Output() = default;

  /// For each unit: whether an earlier run has stored anything of it.
  virtual std::vector<bool> stored_units() const = 0;
  virtual std::uint64_t stored_samples() const = 0;

  /// What is left to convert. `expected_samples` is of the whole source.
  virtual Plan begin(double expected_samples) = 0;
  /// Each sample of that plan that is not skipped, in order. It may take the attachment.
  virtual void add(Sample& sample, std::int64_t label) = 0;
  virtual void finish() = 0;
  /// Unset if they are those of the attachments.
  virtual std::optional<std::uint64_t> written_bytes() const { return std::nullopt; }
};

/// What an Output works on. All of it outlives the Output.
struct ConversionJob {
  const Dataset& source;
  const Reader& reader;  ///< The source's, with its fields if those are carried.
  const PrepareOptions& options;
  const Destination& destination;

  bool has_file_per_sample() const { return source.format == DatasetFormat::files; }
};

std::unique_ptr<Output> make_file_output(const ConversionJob& job);
std::unique_ptr<Output> make_shard_output(const ConversionJob& job);
std::unique_ptr<Output> make_video_output(const ConversionJob& job);
std::unique_ptr<Output> make_array_output(const ConversionJob& job);

/// After a power cut, a file that was renamed but not flushed is empty.
bool is_whole(const std::string& path);

}  // namespace feedbench

#pragma once

#include "feedbench/readers/groups.h"
#include "suite/budget.h"
#include "suite/copies.h"
#include "suite/session.h"
#include "suite/source.h"

namespace feedbench {

/// The data that a run is about, and its samples in memory in each form that a reader needs.
class InputData {
 public:
  /// Lists the data, and reads none of it yet. Throws UsageError.
  InputData(const RunOptions& options, Session& session);

  /// Looks at a few samples, or makes the synthetic ones, and fills in the Result's DataShape.
  void survey();

  /// Whether it is synthetic, and is written only as copies.
  bool is_in_memory() const { return synthetic_ && groups() == nullptr; }
  /// What those take at least.
  double least_scratch_bytes() const;
  /// How copies of the data as it is are stored.
  Packing packing() const;
  /// Once it is surveyed.
  const WorkloadData& description() const { return description_; }
  std::size_t surveyed_samples() const { return surveyed_samples_; }
  /// False for records without images, which can be read but not converted.
  bool has_images() const { return has_images_; }
  bool is_yolo() const { return data_.yolo.has_value(); }
  /// Null unless its samples are decoded in groups.
  const SampleGroups* groups() const { return source_.reader ? source_.reader->groups() : nullptr; }
  /// Null unless they are arrays.
  const ArrayFacts* arrays() const { return source_.reader ? source_.reader->arrays() : nullptr; }
  DatasetFormat format() const { return data_.format; }
  /// The reader that takes the data as it is: "raw", a format's, or the user's own.
  const std::string& native_reader() const { return source_.name; }
  const std::vector<std::string>& roots() const { return data_.roots; }
  const std::vector<std::string>& folders() const { return data_.folders; }
  /// The data where it lies. Synthetic data lies in memory.
  const Source& source() const { return source_; }

  /// Made on first use.
  const SampleSet& samples_as(Recoding recoding);

  /// Whether its samples cost more to load than they would once unpacked.
  bool is_held_as_stored() const { return groups() != nullptr || arrays() != nullptr; }
  /// If so, some of its units. Made on first use.
  const std::shared_ptr<const Reader>& units_in_memory();
  /// For preparing, which is not what is being measured, and so reads in the fastest way. Under
  /// a time limit, it reads no further ahead than `mount` (the data's own) delivers in a moment.
  LoaderOptions loading(const std::string& mount = "");

  /// The most samples that a pass over copies may have: a few images say little, however often they
  /// repeat.
  std::uint64_t most_copies() const;
  /// This rank's part of what the user asked for with `samples`; 0 if the choice is ours.
  std::uint64_t asked_samples() const;

 private:
  void find_mounts();
  void open(const std::vector<std::string>& paths, ShardOptions shards);
  void make_synthetic_samples();
  void survey_samples(DataShape& shape);
  WorkLimit sampling_limit(Recoding recoding) const;

  const RunOptions& options_;
  Session& session_;
  Dataset data_;
  Source source_;
  WorkloadData description_;
  std::vector<std::string> other_mounts_;
  bool synthetic_ = false;
  bool has_images_ = true;
  std::uint64_t samples_ = 0;
  std::size_t surveyed_samples_ = 0;
  std::optional<double> list_requests_;
  std::map<Recoding, SampleSet> sample_sets_;
  std::shared_ptr<const Reader> units_in_memory_;
};

/// Where synthetic data goes unless the user names mounts.
std::string place_for_synthetic_data(const RunOptions& options);

/// A user's own reader, on the mount of its first file.
Source users_source(const NamedReader& named, Session& session);

/// Fills in `file_bytes_per_record` if the reader has streams. Returns whether that took all its
/// data.
bool gauge_streams(Source& source, const EngineFactory& make_engine);

}  // namespace feedbench

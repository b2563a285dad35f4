#pragma once

#include "suite/input_data.h"

namespace feedbench {

/// One reader on one mount: what it will read, and what is known of its speed.
struct ReaderSetup {
  enum class Origin : std::uint8_t { in_place, copies, memory };

  Source source;  ///< For copies and memory, its reader is unset until `ReaderSet::prepare`.
  Origin origin = Origin::in_place;
  Recoding recoding = Recoding::keep;
  DatasetFormat format = DatasetFormat::files;
  std::string parent;         ///< Where the scratch folder for its copies goes.
  int keyframe_interval = 0;  ///< Of copies that are videos.

  bool is_ready = false;  ///< `ReaderSet::prepare` has been called.
  double images_per_s = 0;
  bool waits_for_storage = false;
};

/// Decides which readers run on which mounts, and makes the copies that they read.
class ReaderSet {
 public:
  /// Writes nothing. Throws UsageError for a wrong reader or folder.
  ReaderSet(const RunOptions& options, Session& session, InputData& input);

  std::vector<ReaderSetup>& setups() { return setups_; }
  const std::vector<ReaderSetup>& setups() const { return setups_; }

  /// Probes the mounts that the setups lie on.
  void probe(ProbeOptions options);

  /// Gives `setup` its reader and depth. `samples` are wanted of copies, if `seconds` are enough to
  /// write them.
  void prepare(ReaderSetup& setup, double samples, double seconds);

  /// The samples of `setup`, in memory.
  Source in_memory(const ReaderSetup& setup);

  /// How many share the time for writing copies with `setup`. The first reader's come first.
  int copies_beside(const ReaderSetup& setup) const;
  /// Where copies go unless the user says so: on the data's mount, if there is a place.
  std::string place_for_copies();

  /// What writing the copies took, on average over the ranks.
  double writing_seconds() const { return writing_seconds_; }

 private:
  void add(const std::string& reader, const std::string& on);
  std::vector<std::string> default_readers() const;
  /// Empty if it can run on this data.
  std::string why_left_out(const std::string& reader, const std::string& on) const;
  void prepare_whole_units(ReaderSetup& setup);
  Copies write_verified(ReaderSetup& setup, const SampleSet& set, const std::string& folder,
                        const WorkLimit& limit);
  int depth_for(const ReaderSetup& setup) const;
  void check_folder(const std::string& folder) const;

  const RunOptions& options_;
  Session& session_;
  InputData& input_;
  std::vector<ReaderSetup> setups_;
  std::set<std::string> fragile_mounts_;
  double writing_seconds_ = 0;
};

}  // namespace feedbench

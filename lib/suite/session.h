#pragma once

#include <map>
#include <set>

#include "feedbench/host/counters.h"
#include "feedbench/prepare/scratch.h"
#include "feedbench/probe/probe.h"
#include "feedbench/suite/suite.h"

namespace feedbench {

/// What the parts of one job share: the Result so far, the mounts, and a scratch folder on each.
class Session {
 public:
  Session(const Listener& listener, Team& team)
      : result(describe_this_run()), listener_(listener), team_(team) {}

  Team& team() const { return team_; }

  void say(const std::string& line) const;
  /// Says it once, and keeps it in the Result: names in it must be a `quoted_name`.
  void note(const std::string& line);
  void progress(const std::string& step, double seconds_left = -1) const;

  /// `options` that skip bad samples, and name each one once.
  LoaderOptions reporting(LoaderOptions options);

  /// The mount of `path`, with its label.
  MountInfo mount_of(const std::string& path);
  /// Likewise for the next of the folders that the user gave, which the reports then name.
  MountInfo mount_of_given(const std::string& folder);

  /// Until the `deadline`, and the same on all ranks, which call it together.
  double seconds_left() const {
    return deadline ? team_.sum(deadline.seconds_left()) / team_.size() : deadline.seconds_left();
  }

  /// The scratch folder on the mount of `parent`, made there if that mount has none yet.
  const Scratch& scratch_in(const std::string& parent);
  /// What this rank may still write into it.
  std::uint64_t room_in(const Scratch& scratch) const;

  /// Adds a Probe of `site` to the Result: by requests through `store` where those are counted, and
  /// else in a scratch folder under `parent`, if there is one.
  void probe(ProbeSite site, const std::optional<std::string>& parent, ProbeOptions options,
             const Store& store = *store_of(""));
  /// Lets `store` send that many more requests, and says so. See RunOptions::max_requests.
  void limit_requests(const MountInfo& mount, const Store& store, std::uint64_t asked,
                      bool is_open_ended, double seconds);
  /// Measures each IOPS ceiling once more, unless that would leave less than `spare_seconds`.
  void check_ceilings(double spare_seconds);

  /// Flushes the mounts so far, and counts what is written to them from now on.
  void flush_mounts();
  /// Marks those to which other programs have written much since.
  void note_other_writers();

  Result result;
  Deadline deadline;

 private:
  ProbeOptions for_team(const std::string& label, ProbeOptions options);

  const Listener& listener_;
  Team& team_;
  std::vector<MountInfo> mounts_;
  int given_folders_ = 0;
  std::vector<StorageCounters> flushed_counters_;  // Of the first of those.
  double flushed_written_bytes_ = 0;
  Instant flushed_at_;
  std::set<std::pair<std::string, std::optional<std::uint64_t>>> reported_;
  std::map<std::string, Scratch> scratches_;
  // After the scratch folders, which hold their files.
  std::map<std::size_t, std::unique_ptr<Prober>> probers_;  // By their place in the Result.
};

}  // namespace feedbench

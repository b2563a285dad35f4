#pragma once

#include <map>
#include <set>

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
  /// Measures each IOPS ceiling once more.
  void check_ceilings();

  Result result;

 private:
  ProbeOptions for_team(const std::string& label, ProbeOptions options);

  const Listener& listener_;
  Team& team_;
  std::vector<MountInfo> mounts_;
  std::set<std::pair<std::string, std::optional<std::uint64_t>>> reported_;
  std::map<std::string, Scratch> scratches_;
  // After the scratch folders, which hold their files.
  std::map<std::size_t, std::unique_ptr<Prober>> probers_;  // By their place in the Result.
};

}  // namespace feedbench

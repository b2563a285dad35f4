#include "suite/session.h"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

#include "feedbench/core/stall.h"
#include "feedbench/core/text.h"
#include "feedbench/diagnose/diagnose.h"

namespace feedbench {

void Session::say(const std::string& line) const {
  if (listener_.on_note) listener_.on_note(line);
}

void Session::note(const std::string& line) {
  if (line.empty() || std::count(result.notes.begin(), result.notes.end(), line) > 0) return;
  result.notes.push_back(line);
  if (team_.rank() == 0) say(line);
}

void Session::progress(const std::string& step, double seconds_left) const {
  if (listener_.on_progress && team_.rank() == 0) listener_.on_progress(step, seconds_left);
}

LoaderOptions Session::reporting(LoaderOptions options) {
  options.skip_bad_samples = true;
  options.on_wait = listener_.on_wait;
  options.on_stall = [this](const std::string& path) {
    if (!report_stall(path)) say("still waiting to read " + path);
  };
  options.on_problem = [this](const Problem& problem) {
    if (!reported_.emplace(problem.path, problem.offset).second) return;
    if (result.problems.size() < 1000) result.problems.push_back(problem);
    if (reported_.size() <= 50)
      say((problem.skipped ? "skipped " : "warning: ") + describe(problem));
    if (reported_.size() == 51) say("more samples are bad; 'feedbench check' names them all");
  };
  return options;
}

MountInfo Session::mount_of(const std::string& path) {
  MountInfo mount = store_of(path)->mount_of(path);
  mount.facts.label = label_mount(mount, mounts_);
  if (result.mount_of(mount.facts.label) == nullptr) result.mounts.push_back(mount.facts);
  return mount;
}

const Scratch& Session::scratch_in(const std::string& parent) {
  const auto [place, is_new] = scratches_.try_emplace(mount_of(parent).facts.label, parent);
  if (is_new && team_.rank() == 0)
    say(fmt::format("scratch folder, removed at the end: {}", place->second.path()));
  return place->second;
}

std::uint64_t Session::room_in(const Scratch& scratch) const {
  const std::uint64_t allowed = scratch.max_bytes() / static_cast<std::uint64_t>(team_.size());
  const std::uint64_t free_then = scratch.max_bytes() * 10;
  const std::uint64_t used = (free_then - std::min(free_then, free_bytes(scratch.path()))) /
                             static_cast<std::uint64_t>(team_.size());
  // Others may have written meanwhile, so something is always left.
  return std::max(allowed - std::min(allowed, used), allowed / 64);
}

void Session::probe(ProbeSite site, const std::optional<std::string>& parent,
                    ProbeOptions options) {
  const std::string label = site.mount.facts.label;
  if (result.probe_of(label) != nullptr) return;
  if (site.mount.backing == Backing::service)
    return note(label + " was not probed: it is not a mounted file system.");
  if (parent) {
    const Scratch& scratch = scratch_in(*parent);
    site.scratch = scratch.path();
    site.max_scratch_bytes = room_in(scratch) / 2;
  }
  const Instant end = Clock::now() + from_seconds(options.seconds + options.sustain_seconds);
  if (!options.on_step) {
    options.on_step = [this, label, end](const std::string& step) {
      progress(fmt::format("probing {}: {}", label, step), std::max(-seconds_since(end), 0.0));
    };
  }
  options.team = &team_;
  note(choose_engine(options.engine, 1).note);
  auto prober = std::make_unique<Prober>(std::move(site), std::move(options));
  result.probes.push_back(prober->measure());
  probers_.push_back(std::move(prober));
}

void Session::check_ceilings() {
  for (std::size_t i = 0; i < probers_.size(); ++i)
    result.probes[i].iops_after_passes = probers_[i]->measure_iops_again();
}

Result run_probes(const ProbeRunOptions& options) {
  for (const std::string& folder : options.folders) {
    std::error_code error;
    if (!std::filesystem::is_directory(folder, error))
      throw UsageError(folder + ": " + (error ? error.message() : "not a folder"));
  }
  Session session(options.listener, *options.team);
  session.result.settings.ranks = options.team->size();
  if (options.team->rank() == 0) session.say("probing can slow other jobs on the same mount");
  for (const std::string& folder : options.folders) {
    const MountInfo mount = session.mount_of(folder);
    std::optional<std::string> parent;
    if (!options.work_dir.empty()) {
      if (find_mount(options.work_dir).device_number != mount.device_number ||
          !may_write_in(options.work_dir)) {
        throw UsageError(options.work_dir + ": not a writable folder on the mount of " + folder);
      }
      parent = options.work_dir;
    } else if (may_write_in(folder) && !looks_like_dataset(folder)) {
      parent = folder;
    } else {
      parent = find_place_beside({std::filesystem::canonical(folder)});
    }
    session.probe({mount, "", 0, {folder}}, parent,
                  {options.seconds, options.sustain_seconds, options.engine});
  }
  diagnose(session.result);
  return session.result;
}

}  // namespace feedbench

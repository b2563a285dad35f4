#include "suite/session.h"

#include <fmt/format.h>

#include <algorithm>

#include "feedbench/core/address.h"
#include "feedbench/core/stall.h"
#include "feedbench/core/text.h"
#include "feedbench/diagnose/prices.h"
#include "feedbench/host/page_cache.h"

namespace feedbench {
namespace {

// Of a default run. They cost 4 cents on S3.
constexpr double kRequestsPerMinute = 100000;
// A file system writes its journal and its tables beside what we write.
constexpr double kOwnWritesMargin = 1.25;
constexpr double kJournalBytes = 16e6;
// Other programs' writes matter from this share of the bandwidth on, or where that is not known,
// from this rate.
constexpr double kOthersWriteShare = 0.1;
constexpr double kOthersBytesPerSecond = 20e6;

}  // namespace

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

MountInfo Session::mount_of_given(const std::string& folder) {
  MountInfo mount = mount_of(folder);
  Mount& facts = *std::ranges::find(result.mounts, mount.facts.label, &Mount::label);
  facts.folders.push_back(without_secrets(folder));
  facts.folder_numbers.push_back(++given_folders_);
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

ProbeOptions Session::for_team(const std::string& label, ProbeOptions options) {
  const Instant end = Clock::now() + from_seconds(options.seconds + options.sustain_seconds);
  if (!options.on_step) {
    options.on_step = [this, label, end](const std::string& step) {
      progress(fmt::format("probing {}: {}", label, step), std::max(-seconds_since(end), 0.0));
    };
  }
  options.team = &team_;
  return options;
}

void Session::probe(ProbeSite site, const std::optional<std::string>& parent, ProbeOptions options,
                    const Store& store) {
  const std::string label = site.mount.facts.label;
  if (result.probe_of(label) != nullptr) return;
  if (site.mount.facts.capabilities.counts_requests) {
    result.probes.push_back(
        probe_objects(store, site.existing, for_team(label, std::move(options))));
    result.probes.back().mount = label;
    return;
  }
  if (site.mount.backing == Backing::service)
    return note(label + " was not probed: it is not a mounted file system.");
  if (parent) {
    const Scratch& scratch = scratch_in(*parent);
    site.scratch = scratch.path();
    site.max_scratch_bytes = room_in(scratch) / 2;
  }
  const bool is_automatic = find_named<EngineKind>(options.engine) == EngineKind::automatic;
  auto prober = std::make_unique<Prober>(std::move(site), for_team(label, std::move(options)));
  result.probes.push_back(prober->measure());
  if (const std::string& engine = result.probes.back().engine;
      is_automatic && engine != name_of(EngineKind::uring))
    note(fmt::format("io_uring is not available here, so the probe of {} used {}.", label, engine));
  probers_[result.probes.size() - 1] = std::move(prober);
}

void Session::limit_requests(const MountInfo& mount, const Store& store, std::uint64_t asked,
                             bool is_open_ended, double seconds) {
  RequestMeter& meter = *store.meter();
  const std::uint64_t most =
      asked > 0 ? asked
                : static_cast<std::uint64_t>(kRequestsPerMinute * std::max(seconds / 60, 1.0));
  const bool has_limit = asked > 0 || !is_open_ended;
  if (has_limit) meter.limit = meter.sent + most;
  if (team_.rank() != 0) return;
  const double total = static_cast<double>(most) * team_.size();
  const std::string price =
      mount.facts.capabilities.charges_for_requests
          ? fmt::format(" ({} at AWS's list price)", format_dollars(dollars_for_gets(total)))
          : "";
  say(fmt::format(
      "listing sent {} requests to {}; {}", format_count(static_cast<double>(meter.sent)),
      mount.facts.label,
      has_limit ? fmt::format("this run sends at most {} requests more{}, and writes nothing there",
                              format_count(total), price)
                : fmt::format("only {} would limit those of this run",
                              option_name("max_requests", "--max-requests"))));
}

void Session::check_ceilings(double spare_seconds) {
  for (const auto& [place, prober] : probers_)
    result.probes[place].iops_after_passes =
        prober->measure_iops_again(deadline.seconds_left() - spare_seconds);
}

void Session::flush_mounts() {
  for (const MountInfo& mount : mounts_) {
    if (mount.facts.capabilities.is_cached_here) flush_file_system(mount.facts.point);
  }
  team_.barrier();
  for (const MountInfo& mount : mounts_) flushed_counters_.push_back(read_storage_counters(mount));
  flushed_written_bytes_ = read_process_counters().written_bytes;
  flushed_at_ = Clock::now();
}

void Session::note_other_writers() {
  const double ours = team_.sum(read_process_counters().written_bytes - flushed_written_bytes_);
  for (std::size_t i = 0; i < flushed_counters_.size(); ++i) {
    const std::string& label = mounts_[i].facts.label;
    const auto disk = (read_storage_counters(mounts_[i]) - flushed_counters_[i]).disk;
    const auto probe = std::ranges::find(result.probes, label, &Probe::mount);
    const bool is_probed = probe != result.probes.end();
    const double rate =
        ratio((disk ? disk->written_bytes : 0) - kOwnWritesMargin * ours - kJournalBytes,
              seconds_since(flushed_at_));
    if (rate <= (is_probed ? kOthersWriteShare * probe->bytes_per_s : kOthersBytesPerSecond))
      continue;
    std::ranges::find(result.mounts, label, &Mount::label)->others_bytes_per_s = rate;
    note(
        fmt::format("Warning: other programs wrote {}/s or more to {} during the run, so its "
                    "figures are lower bounds.",
                    format_bytes(rate), label));
    if (is_probed) probe->mark_as_shared();
  }
}

}  // namespace feedbench

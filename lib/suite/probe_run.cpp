#include <filesystem>

#include "feedbench/core/address.h"
#include "feedbench/diagnose/diagnose.h"
#include "feedbench/store/dataset_store.h"
#include "feedbench/suite/workloads.h"
#include "suite/session.h"
#include "suite/source.h"

namespace feedbench {
namespace {

constexpr double kDefaultProbeSeconds = 12;
// Of a time limit, for starting and for removing the scratch folders.
constexpr double kClosingProbeShare = 0.06;

// Unset if the probe may write nowhere on its mount.
std::optional<std::string> place_to_write(const std::string& folder,
                                          const ProbeRunOptions& options) {
  if (options.work_dir.empty())
    return may_write_in(folder) && !looks_like_dataset(folder)
               ? folder
               : find_place_beside({std::filesystem::canonical(folder)});
  if (find_mount(options.work_dir).device_number != find_mount(folder).device_number ||
      !may_write_in(options.work_dir))
    throw UsageError(options.work_dir + ": not a writable folder on the mount of " + folder);
  return options.work_dir;
}

void require_room_to_write(const std::string& folder, const ProbeRunOptions& options) {
  const auto place = is_address(folder) ? std::nullopt : place_to_write(folder, options);
  if (!place)
    throw UsageError(without_secrets(folder) +
                     ": writes cannot be measured: there is no folder on its mount to write in, "
                     "outside the data");
  require_room(*place, 2.0 * ProbeSite::kLeastScratchBytes * options.team->size(),
               "measuring writes");
}

// An even share of what is left, so that the later mounts make up for one that took too long.
double seconds_for_next_mount(const ProbeRunOptions& options, const Result& so_far, Instant start) {
  const std::size_t done = so_far.probes.size();
  const double spent = options.team->sum(seconds_since(start)) / options.team->size() -
                       options.sustain_seconds * static_cast<double>(done);
  return std::max(
      ratio(options.seconds * (1 - kClosingProbeShare) - spent, so_far.mounts.size() - done),
      ratio(options.seconds / 4, so_far.mounts.size()));
}

// What there is to read at an address.
struct FoundObjects {
  std::shared_ptr<const Store> store;
  std::vector<std::string> paths;
};

FoundObjects find_objects(const std::string& address) {
  DatasetStore stores;
  FoundObjects found{stores.store_for(address), find_some_files(stores, address, kMostProbedFiles)};
  stores.finish_opening();
  if (found.paths.empty() || found.store->meter() == nullptr)
    throw UsageError(without_secrets(address) + ": it holds no object to read");
  return found;
}

}  // namespace

Result run_probes(const ProbeRunOptions& options) {
  const Instant start = Clock::now();
  std::map<std::string, FoundObjects> objects;
  for (const std::string& folder : options.folders) {
    if (std::error_code error; is_address(folder)) {
      objects[folder] = find_objects(folder);
    } else if (!std::filesystem::is_directory(folder, error)) {
      throw UsageError(folder + ": " + (error ? error.message() : "not a folder"));
    }
  }
  for (const std::string& folder : options.folders) {
    if (options.write) require_room_to_write(folder, options);
  }
  Session session(options.listener, *options.team);
  session.result.settings.ranks = options.team->size();
  session.result.workload = {.settings = settings_of(options)};
  if (options.team->rank() == 0) session.say("probing can slow other jobs on the same mount");
  std::vector<MountInfo> mounts;
  for (const std::string& folder : options.folders)
    mounts.push_back(
        session.mount_of_given(is_address(folder) ? objects[folder].paths[0] : folder));
  ProbeOptions each{.seconds = kDefaultProbeSeconds,
                    .sustain_seconds = options.sustain_seconds,
                    .engine = options.engine,
                    .write = options.write,
                    .more_jobs = options.more_jobs,
                    .ends_in_time = options.seconds > 0};
  for (std::size_t i = 0; i < mounts.size(); ++i) {
    if (each.ends_in_time) each.seconds = seconds_for_next_mount(options, session.result, start);
    const std::string& folder = options.folders[i];
    if (!is_address(folder)) {
      session.probe({mounts[i], "", 0, {folder}}, place_to_write(folder, options), each);
      continue;
    }
    const auto& [store, paths] = objects[folder];
    session.limit_requests(mounts[i], *store, options.max_requests, options.sustain_seconds > 0,
                           each.seconds);
    session.probe({mounts[i], "", 0, paths}, {}, each, *store);
  }
  diagnose(session.result);
  return session.result;
}

}  // namespace feedbench

#include <filesystem>

#include "feedbench/core/address.h"
#include "feedbench/diagnose/diagnose.h"
#include "feedbench/store/dataset_store.h"
#include "suite/session.h"
#include "suite/source.h"

namespace feedbench {
namespace {

void probe_folder(Session& session, const std::string& folder, const ProbeRunOptions& options) {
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
  std::map<std::string, FoundObjects> objects;
  for (const std::string& folder : options.folders) {
    if (std::error_code error; is_address(folder)) {
      objects[folder] = find_objects(folder);
    } else if (!std::filesystem::is_directory(folder, error)) {
      throw UsageError(folder + ": " + (error ? error.message() : "not a folder"));
    }
  }
  Session session(options.listener, *options.team);
  session.result.settings.ranks = options.team->size();
  if (options.team->rank() == 0) session.say("probing can slow other jobs on the same mount");
  for (const std::string& folder : options.folders) {
    if (!is_address(folder)) {
      probe_folder(session, folder, options);
      continue;
    }
    const auto& [store, paths] = objects[folder];
    const MountInfo mount = session.mount_of(paths[0]);
    session.limit_requests(mount, *store, options.max_requests, options.sustain_seconds > 0,
                           options.seconds);
    session.probe({mount, "", 0, paths}, {}, {options.seconds, options.sustain_seconds}, *store);
  }
  diagnose(session.result);
  return session.result;
}

}  // namespace feedbench

#include "feedbench/prepare/scratch.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <set>

#include "feedbench/core/error.h"
#include "feedbench/core/mutex.h"
#include "feedbench/core/parallel.h"
#include "feedbench/core/text.h"
#include "feedbench/host/mount.h"

namespace feedbench {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kPrefix = ".feedbench-scratch-";
constexpr const char* kMarker = "/feedbench-scratch.lock";

struct Registry {
  Mutex mutex;
  std::set<std::string> paths FEEDBENCH_GUARDED_BY(mutex);
};

// Never destroyed: a signal may come while the process exits.
Registry& registry() {
  static auto* const living = new Registry;
  return *living;
}

// Files go in parallel, as each may wait for an NFS server or a discard, and the marker last. No
// link is followed.
void remove_contents(const std::string& path) {
  std::error_code error;
  std::vector<std::string> files;
  std::vector<std::string> folders;
  for (fs::recursive_directory_iterator entry(path, error); !error && entry != end(entry);
       entry.increment(error)) {
    std::error_code vanished;
    const bool is_folder = !entry->is_symlink(vanished) && entry->is_directory(vanished);
    if (entry->path() != path + kMarker) (is_folder ? folders : files).push_back(entry->path());
  }
  parallel_for(files.size(), waiting_threads(), [&](std::size_t i) { unlink(files[i].c_str()); });
  std::for_each(folders.rbegin(), folders.rend(),
                [](const std::string& folder) { rmdir(folder.c_str()); });
}

void remove_scratch(const std::string& path, Descriptor lock) {
  remove_contents(path);
  lock = Descriptor();  // NFS cannot remove an open file.
  std::error_code ignored;
  fs::remove_all(path, ignored);
}

void remove_abandoned(const std::string& parent) {
  std::error_code error;
  for (fs::directory_iterator entry(parent, error); !error && entry != end(entry);
       entry.increment(error)) {
    const std::string path = entry->path();
    struct stat status {};
    if (!entry->path().filename().string().starts_with(kPrefix) ||
        lstat(path.c_str(), &status) != 0 || !S_ISDIR(status.st_mode) ||
        status.st_uid != geteuid()) {
      continue;
    }
    // Where locks are local to each host, only the host that made the folder can tell that it is
    // dead.
    Descriptor lock(open((path + kMarker).c_str(), O_RDWR | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK));
    if (lock && flock(lock.get(), LOCK_EX | LOCK_NB) == 0 &&
        read_text(path + kMarker) == read_text("/proc/sys/kernel/hostname").value_or("host")) {
      remove_scratch(path, std::move(lock));
    }
  }
}

}  // namespace

Scratch::Scratch(const std::string& parent) {
  remove_abandoned(parent);
  max_bytes_ = free_bytes(parent) / 10;
  path_ = (fs::absolute(parent).lexically_normal() / kPrefix).string() + "XXXXXX";
  Registry& living = registry();
  const MutexLock guard(living.mutex);
  if (mkdtemp(path_.data()) == nullptr) throw_errno(parent, "create a scratch folder");
  try {
    lock_ = Descriptor(open((path_ + kMarker).c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600));
    if (!lock_) throw_errno(parent, "create a scratch folder");
    // Marked as ours only once it is locked. Without locks it stays unmarked, and nobody removes
    // it.
    if (flock(lock_.get(), LOCK_EX) == 0)
      write_all(lock_, as_bytes(read_text("/proc/sys/kernel/hostname").value_or("host")), path_);
  } catch (const Error&) {
    remove_scratch(path_, std::move(lock_));
    throw;
  }
  living.paths.insert(path_);
}

Scratch::~Scratch() {
  Registry& living = registry();
  const MutexLock guard(living.mutex);
  remove_scratch(path_, std::move(lock_));
  living.paths.erase(path_);
}

void Scratch::remove_all_now() {
  Registry& living = registry();
  const MutexLock guard(living.mutex);
  for (const std::string& path : living.paths) {
    // Under another name, threads that still write can no longer add to it.
    const std::string doomed = path + "-removing";
    remove_scratch(rename(path.c_str(), doomed.c_str()) == 0 ? doomed : path, Descriptor());
  }
}

bool is_inside(const std::string& path, const std::vector<std::string>& folders) {
  const auto real = [](const std::string& name) {
    std::error_code ignored;
    return (fs::weakly_canonical(fs::absolute(name), ignored) / "").string();
  };
  const std::string inner = real(path);
  return std::any_of(folders.begin(), folders.end(),
                     [&](const std::string& folder) { return inner.starts_with(real(folder)); });
}

bool may_write_in(const std::string& folder) {
  struct stat status {};
  return stat(folder.c_str(), &status) == 0 && S_ISDIR(status.st_mode) &&
         (status.st_mode & 0222) != 0 && access(folder.c_str(), W_OK | X_OK) == 0;
}

std::string cache_folder() {
  for (std::string folder :
       {variable("XDG_CACHE_HOME"), variable("HOME") + "/.cache", variable("TMPDIR"),
        std::string("/var/tmp"), std::string("/tmp"), variable("HOME")}) {
    if (may_write_in(folder)) return folder;
  }
  return ".";
}

std::optional<std::string> find_place_beside(const std::vector<std::string>& data_roots) {
  const MountInfo mount = find_mount(data_roots.at(0));
  // The cache folder comes first: the data's parent may be the rest of the data set.
  std::vector<std::string> places = {cache_folder()};
  for (fs::path above = data_roots[0]; above != above.parent_path();)
    places.push_back(above = above.parent_path());
  for (const std::string& place : places) {
    if (find_mount(place).device_number == mount.device_number && may_write_in(place) &&
        !is_inside(place, data_roots))
      return place;
  }
  return std::nullopt;
}

std::uint64_t free_bytes(const std::string& folder) {
  struct statvfs status {};
  if (statvfs(folder.c_str(), &status) != 0) throw_errno(folder, "read the free space");
  return std::uint64_t{status.f_bavail} * status.f_frsize;
}

void require_room(const std::string& parent, double bytes, const std::string& job) {
  const auto free = static_cast<double>(free_bytes(parent));
  if (bytes > free / 10)
    throw UsageError(parent + ": not enough space: " + job + " needs " + format_bytes(bytes) +
                     ", and a scratch folder takes at most a tenth of the " + format_bytes(free) +
                     " that are free");
}

}  // namespace feedbench

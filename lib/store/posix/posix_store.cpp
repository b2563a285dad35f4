#include "store/posix/posix_store.h"

#include <dirent.h>
#include <sys/stat.h>

#include <cerrno>
#include <filesystem>

#include "feedbench/core/stall.h"
#include "feedbench/host/page_cache.h"

namespace feedbench {
namespace {

EntryKind kind_of_type(unsigned type) {
  switch (type) {
    case DT_REG:
      return EntryKind::file;
    case DT_DIR:
      return EntryKind::folder;
    case DT_LNK:
      return EntryKind::link;
    case DT_UNKNOWN:
      return EntryKind::unknown;
    default:
      return EntryKind::other;
  }
}

class PosixStore final : public Store {
 public:
  EntryStatus status(const std::string& path) const override {
    const StallGuard guard(path);
    struct stat found {};
    if (stat(path.c_str(), &found) != 0) return {errno};
    return {0, kind_of_type(IFTODT(found.st_mode)), static_cast<std::uint64_t>(found.st_size),
            found.st_mtim.tv_sec * 1000000000 + found.st_mtim.tv_nsec};
  }

  FolderId list(const std::string& folder, const EachEntry& each) const override {
    const std::unique_ptr<DIR, int (*)(DIR*)> listing(opendir(folder.c_str()), closedir);
    struct stat found {};
    if (!listing || fstat(dirfd(listing.get()), &found) != 0) throw_errno(folder, "list");
    while (true) {
      errno = 0;
      const dirent* entry = readdir(listing.get());
      if (entry == nullptr) break;
      const std::string_view name = entry->d_name;
      if (name != "." && name != "..") each(name, kind_of_type(entry->d_type));
    }
    if (errno != 0) throw_errno(folder, "list");
    return std::pair(found.st_dev, found.st_ino);
  }

  void read(Read& read) const override {
    const StallGuard guard(read.path);
    read_blocking(read);
  }

  EngineChoice choose_engine(const std::string& name, int depth) const override {
    return feedbench::choose_engine(name, depth);
  }
  std::unique_ptr<Engine> make_engine(const EngineChoice& choice) const override {
    return feedbench::make_engine(choice);
  }

  void evict(const std::vector<std::string>& paths) const override { evict_files(paths); }
  MountInfo mount_of(const std::string& path) const override { return find_mount(path); }

  std::optional<std::string> local_path(const std::string& path) const override {
    return std::filesystem::weakly_canonical(std::filesystem::absolute(path.empty() ? "." : path));
  }
};

}  // namespace

std::shared_ptr<const Store> make_posix_store() { return std::make_shared<PosixStore>(); }

}  // namespace feedbench

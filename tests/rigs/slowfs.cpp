// A read-only FUSE view of a folder, with the faults of network and user-space file systems.
// tests/rigs/slow-fuse runs it, and lists the settings.

#define FUSE_USE_VERSION 31  // NOLINT(readability-identifier-naming)

#include <dirent.h>
#include <fuse3/fuse.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <mutex>
#include <string>
#include <thread>

namespace {

std::string setting(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

std::string real_path(const char* path) { return setting("SOURCE") + path; }

bool is_named(const char* path, const char* name) {
  return !setting(name).empty() && std::string(path).ends_with("/" + setting(name));
}

void pause_for(const char* name) {
  const std::string ms = setting(name);
  if (!ms.empty())
    std::this_thread::sleep_for(std::chrono::duration<double, std::milli>(std::stod(ms)));
}

int get_attributes(const char* path, struct stat* status, fuse_file_info* /*file*/) {
  return stat(real_path(path).c_str(), status) == 0 ? 0 : -errno;
}

int list(const char* path, void* entries, fuse_fill_dir_t fill, off_t /*offset*/,
         fuse_file_info* /*file*/, fuse_readdir_flags /*flags*/) {
  if (is_named(path, "FAIL_LISTING")) return -EIO;
  DIR* listing = opendir(real_path(path).c_str());
  if (listing == nullptr) return -errno;
  // Without a status, every entry is DT_UNKNOWN.
  while (const dirent* entry = readdir(listing))
    fill(entries, entry->d_name, nullptr, 0, static_cast<fuse_fill_dir_flags>(0));
  closedir(listing);
  return 0;
}

int open_file(const char* path, fuse_file_info* file) {
  if ((file->flags & O_DIRECT) != 0 && setting("REFUSE_DIRECT") == "open") return -EINVAL;
  pause_for("OPEN_MS");
  if (!setting("SERIAL_OPEN_MS").empty()) {
    static std::mutex one_at_a_time;
    const std::lock_guard lock(one_at_a_time);
    pause_for("SERIAL_OPEN_MS");
  }
  const int fd = open(real_path(path).c_str(), O_RDONLY);
  file->fh = static_cast<std::uint64_t>(fd);
  return fd >= 0 ? 0 : -errno;
}

// The source stays in the page cache under its own name: a private cache that eviction cannot
// reach.
int read_file(const char* path, char* out, std::size_t size, off_t offset, fuse_file_info* file) {
  if ((file->flags & O_DIRECT) != 0 && setting("REFUSE_DIRECT") == "read") return -EINVAL;
  if (is_named(path, "FAIL_READING")) return -EIO;
  while (is_named(path, "HANG_READING") && access(setting("RELEASE").c_str(), F_OK) != 0)
    usleep(50000);
  pause_for("READ_MS");
  const ssize_t got = pread(static_cast<int>(file->fh), out, size, offset);
  return got >= 0 ? static_cast<int>(got) : -errno;
}

int release(const char* /*path*/, fuse_file_info* file) {
  return close(static_cast<int>(file->fh));
}

void* start(fuse_conn_info* connection, fuse_config* config) {
  connection->max_background = connection->congestion_threshold = 1024;
  connection->want &= ~static_cast<unsigned>(FUSE_CAP_READDIRPLUS);
  config->entry_timeout = config->attr_timeout = 600;
  return nullptr;
}

}  // namespace

int main(int argc, char** argv) {
  fuse_operations operations{};
  operations.init = start;
  operations.getattr = get_attributes;
  operations.readdir = list;
  operations.open = open_file;
  operations.read = read_file;
  operations.release = release;
  return fuse_main(argc, argv, &operations, nullptr);
}

#include "probe/probe_files.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "feedbench/core/parallel.h"
#include "feedbench/core/random.h"
#include "feedbench/core/stall.h"
#include "feedbench/core/text.h"
#include "feedbench/host/page_cache.h"
#include "feedbench/readers/file_names.h"

namespace feedbench {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kBlock = 4096;
constexpr double kFindingSeconds = 2;

Descriptor create(const std::string& path) {
  Descriptor file(open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
  if (!file) throw_errno(path, "create");
  return file;
}

dev_t device_of(const std::string& path) {
  struct stat status {};
  return stat(path.c_str(), &status) == 0 ? status.st_dev : 0;
}

// Breadth first and bounded: a probe must not take as long as listing a whole mount.
std::vector<std::string> some_files_under(const std::vector<std::string>& roots, double seconds) {
  constexpr std::size_t kEnough = 4000;
  const Instant start = Clock::now();
  std::vector<std::string> files;
  std::vector<std::string> folders;
  std::error_code error;
  for (const std::string& root : roots)
    (fs::is_directory(root, error) ? folders : files).push_back(root);
  const std::size_t given = folders.size();
  for (std::size_t i = 0; i < folders.size() && files.size() < kEnough &&
                          (files.empty() || seconds_since(start) < seconds);
       ++i) {
    if (i >= given && device_of(folders[i]) != device_of(folders[0])) continue;
    for (fs::directory_iterator entry(folders[i], error);
         !error && entry != end(entry) && files.size() < kEnough; entry.increment(error)) {
      std::error_code vanished;
      if (is_litter(entry->path().filename().string())) continue;
      if (entry->is_regular_file(vanished)) files.push_back(entry->path());
      if (entry->is_directory(vanished) && !entry->is_symlink(vanished))
        folders.push_back(entry->path());
    }
  }
  return files;
}

}  // namespace

ProbeFiles::ProbeFiles(const ProbeSite& site, double seconds, bool hurried) : site_(site) {
  if (site.scratch.empty() || site.max_scratch_bytes < ProbeSite::kLeastScratchBytes) {
    find_existing(hurried ? seconds / 2 : kFindingSeconds);
  } else {
    folder_ = site.scratch + "/probe";
    fs::create_directory(folder_);
    fs::create_directory(folder_ + "/small");
    write_large(seconds, hurried);
  }
  open_large();
}

ProbeFiles::~ProbeFiles() {
  large_.clear();  // NFS cannot remove an open file.
  std::error_code ignored;
  if (!folder_.empty()) fs::remove_all(folder_, ignored);
}

void ProbeFiles::write_large(double seconds, bool hurried) {
  const std::uint64_t most = std::min<std::uint64_t>(site_.max_scratch_bytes / 2, 1 << 30);
  Large& large = large_.emplace_back();
  large.path = folder_ + "/large";
  const Descriptor file = create(large.path);
  Buffer noise(1 << 20);
  Random random(static_cast<std::uint64_t>(Clock::now().time_since_epoch().count()));
  const Instant start = Clock::now();
  // In rounds that are flushed, so that the clock sees the disk and not the cache.
  for (std::uint64_t round = hurried ? 1 << 20 : 16 << 20; large.size + noise.size() <= most;) {
    for (const std::uint64_t end = std::min(large.size + round, most);
         large.size + noise.size() <= end; large.size += noise.size()) {
      random.fill({noise.data(), noise.size()});
      write_all(file, noise.bytes(), large.path);
    }
    if (fdatasync(file.get()) != 0) throw_errno(large.path, "write");
    if (seconds_since(start) > seconds * (round < 16 << 20 ? 0.7 : 1)) return;
    round = std::min<std::uint64_t>(large.size, 16 << 20);
  }
}

void ProbeFiles::prepare_small(double write_seconds) {
  if (folder_.empty()) return;
  const std::size_t most =
      std::min<std::uint64_t>(site_.max_scratch_bytes / 4 / kSmallFileBytes, 8192);
  const Instant start = Clock::now();
  while (small_.size() < most && (small_.empty() || seconds_since(start) < write_seconds)) {
    const std::size_t first = small_.size();
    while (small_.size() < std::min(most, first + std::clamp<std::size_t>(first, 128, 1024))) {
      small_.push_back(fmt::format("{}/small/{}", folder_, small_.size()));
    }
    parallel_for(
        small_.size() - first, site_.mount.is_remote() ? waiting_threads() : 1, [&](std::size_t i) {
          Buffer noise(kSmallFileBytes);
          Random random(
              mix_seed(static_cast<std::uint64_t>(start.time_since_epoch().count()), first + i));
          random.fill({noise.data(), noise.size()});
          write_all(create(small_[first + i]), noise.bytes(), small_[first + i]);
        });
    flush_file_system(folder_);
  }
  Random(0).shuffle(small_);  // Or the block layer would merge the reads of neighbours.
}

void ProbeFiles::find_existing(double seconds) {
  const std::vector<std::string> paths = some_files_under(site_.existing, seconds);
  std::vector<Large> found(paths.size());
  const Instant start = Clock::now();
  parallel_for(paths.size(), waiting_threads(), [&](std::size_t i) {
    const StallGuard guard(paths[i]);
    struct stat status {};
    if ((i > (seconds < kFindingSeconds ? 8U : 256U) && seconds_since(start) > seconds) ||
        stat(paths[i].c_str(), &status) != 0 || access(paths[i].c_str(), R_OK) != 0)
      return;
    // Holes are read without the disk. Compression saves less than this, and some mounts report no
    // blocks.
    const bool sparse =
        site_.mount.backing == Backing::device && status.st_blocks * 512 < status.st_size / 2;
    if (!sparse) found[i] = {paths[i], static_cast<std::uint64_t>(status.st_size), Descriptor()};
  });
  std::erase_if(found, [](const Large& file) { return file.size < kBlock; });
  if (found.empty()) {
    throw UsageError(
        (site_.existing.empty() ? site_.mount.facts.point : site_.existing[0]) +
        ": nothing to probe: there is no place to write, and no file of 4 KiB or more to read");
  }
  std::sort(found.begin(), found.end(),
            [](const Large& a, const Large& b) { return a.size < b.size; });
  for (const Large& file : found) {
    if (file.size > 1 << 20) break;
    small_.push_back(file.path);
    small_bytes_ += file.size;
  }
  Random(0).shuffle(small_);
  const auto most_open = static_cast<std::size_t>(std::clamp(spare_descriptors() / 4, 1, 64));
  const std::uint64_t largest = found.back().size;
  for (; !found.empty() && large_.size() < most_open &&
         found.back().size >= std::min<std::uint64_t>(largest / 4, 4 << 20);
       found.pop_back()) {
    large_.push_back(std::move(found.back()));
  }
}

void ProbeFiles::open_large() {
  // Some file systems refuse O_DIRECT at the open, and some only at the first read.
  Buffer block(kBlock);
  {
    const StallGuard guard(large_[0].path);
    const Descriptor trial = open_to_read(large_[0].path, O_DIRECT);
    direct_ = trial && pread(trial.get(), block.data(), kBlock, 0) >= 0;
  }
  parallel_for(large_.size(), waiting_threads(), [&](std::size_t i) {
    Large& large = large_[i];
    const StallGuard guard(large.path);
    large.file =
        Descriptor(open(large.path.c_str(), O_RDONLY | O_CLOEXEC | (direct_ ? O_DIRECT : 0)));
    if (!large.file) throw_errno(large.path, "open");
    posix_fadvise(large.file.get(), 0, 0, POSIX_FADV_RANDOM);
  });
  flush_file_system(large_[0].path);
  evict_large();
}

void ProbeFiles::evict_large() const {
  for (const Large& large : large_) {
    const StallGuard guard(large.path);
    posix_fadvise(large.file.get(), 0, 0, POSIX_FADV_DONTNEED);
  }
}

std::uint64_t ProbeFiles::large_bytes() const {
  std::uint64_t bytes = 0;
  for (const Large& large : large_) bytes += large.size;
  return bytes;
}

Descriptor ProbeFiles::open_to_write(int flags) const {
  const std::string path = folder_ + "/large";
  Descriptor file(are_written() ? open(path.c_str(), O_WRONLY | O_CLOEXEC | flags) : -1);
  if (!file) throw_errno(path, "open");
  return file;
}

std::string ProbeFiles::method() const {
  const auto bytes = static_cast<double>(large_bytes());
  return fmt::format(
      "{} of {}",
      direct_ ? "O_DIRECT reads" : "buffered reads after eviction (O_DIRECT is refused)",
      folder_.empty() ? fmt::format("{} existing files, {}", large_.size(), format_bytes(bytes))
                      : "a new " + format_bytes(bytes) + " file");
}

}  // namespace feedbench

#include "prepare/destination.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>

#include "feedbench/core/address.h"
#include "feedbench/core/error.h"
#include "feedbench/core/text.h"
#include "feedbench/prepare/scratch.h"
#include "feedbench/readers/file_names.h"

namespace feedbench {
namespace {

namespace fs = std::filesystem;

constexpr const char* kProgress = ".feedbench-progress";
constexpr const char* kStamps = ".feedbench-source";

void write_durably(const std::string& path, Bytes bytes) {
  AtomicFile file(path);
  file.append(bytes);
  file.commit(true);
}

bool holds_output(const std::string& folder) {
  const fs::recursive_directory_iterator entries(folder,
                                                 fs::directory_options::skip_permission_denied);
  return std::any_of(begin(entries), end(entries), [](const fs::directory_entry& entry) {
    return !entry.is_directory() &&
           entry.path().native().find(".feedbench-", entry.path().native().rfind('/')) ==
               std::string::npos;
  });
}

}  // namespace

Destination::Destination(std::string folder, const std::string& recipe)
    : folder_(std::move(folder)) {
  require_local_output(folder_);
  std::error_code error;
  fs::create_directories(folder_, error);
  if (error) throw UsageError(fmt::format("{}: cannot create it: {}", folder_, error.message()));
  const std::string marker = path_of(kPreparedMarker);
  const std::string found = read_text(marker).value_or("");
  if (found.empty()) {
    for (const auto& entry : fs::directory_iterator(folder_)) {
      if (entry.path().filename() != kPreparedMarker && entry.path().filename() != "lost+found") {
        throw UsageError(
            folder_ + ": it holds files that feedbench did not write; give a new or empty folder");
      }
    }
  }

  lock_ = Descriptor(open(marker.c_str(), O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0666));
  if (!lock_)
    throw UsageError(fmt::format("{}: cannot write there: {}", folder_, errno_text(errno)));
  if (flock(lock_.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
    throw UsageError(folder_ + ": another feedbench is writing there");
  has_output_ = !found.empty() && holds_output(folder_);
  if (found != recipe) {
    if (has_output_) {
      throw UsageError(
          folder_ +
          ": it was prepared from other data or with other options; give a new or empty folder");
    }
    for (const auto& entry : fs::directory_iterator(folder_)) {
      if (entry.path().filename() != kPreparedMarker && entry.path().filename() != "lost+found")
        fs::remove_all(entry.path());
    }
    if (ftruncate(lock_.get(), 0) != 0) throw_errno(marker, "write");
    write_all(lock_, as_bytes(recipe), marker);
    fdatasync(lock_.get());
  }
  for (const auto& entry :
       fs::recursive_directory_iterator(folder_, fs::directory_options::skip_permission_denied)) {
    if (entry.path().native().ends_with(AtomicFile::kPartialSuffix)) unlink(entry.path().c_str());
  }
}

void Destination::require_space(double bytes) const {
  const auto room = static_cast<double>(free_bytes(folder_));
  if (bytes > room)
    throw UsageError(fmt::format("{}: about {} are needed, and {} are free", folder_,
                                 format_bytes(bytes), format_bytes(room)));
}

std::string Destination::progress() const { return read_text(path_of(kProgress)).value_or(""); }

void Destination::save_progress(const std::string& text) const {
  write_durably(path_of(kProgress), as_bytes(text));
}

std::optional<std::vector<std::uint64_t>> Destination::stamps() const {
  const auto bytes = read_text(path_of(kStamps));
  if (!bytes) return std::nullopt;
  std::vector<std::uint64_t> stamps(bytes->size() / sizeof(std::uint64_t));
  std::copy_n(bytes->data(), stamps.size() * sizeof(std::uint64_t),
              reinterpret_cast<char*>(stamps.data()));
  return stamps;
}

void Destination::save_stamps(const std::vector<std::uint64_t>& stamps) const {
  write_durably(path_of(kStamps), {reinterpret_cast<const std::uint8_t*>(stamps.data()),
                                   stamps.size() * sizeof(std::uint64_t)});
}

void Destination::mark_unfinished() const { write_durably(path_of(kUnfinishedMarker), {}); }
void Destination::mark_finished() const { fs::remove(path_of(kUnfinishedMarker)); }

}  // namespace feedbench

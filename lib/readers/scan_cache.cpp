// Keeps what reading a whole shard has shown, in a file for each shard and recipe.

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>

#include <filesystem>
#include <thread>

#include "feedbench/core/address.h"
#include "feedbench/core/file.h"
#include "feedbench/core/parallel.h"
#include "feedbench/core/random.h"
#include "feedbench/core/text.h"
#include "feedbench/readers/scan.h"

namespace feedbench {
namespace {

constexpr int kFewestFarScanners = 8;

// Never a folder that others can write in, since an index says what the labels are. Empty if there
// is none.
std::string folder_of_scans() {
  std::string base = variable("XDG_CACHE_HOME");
  if (base.empty() && !variable("HOME").empty()) base = variable("HOME") + "/.cache";
  if (!base.starts_with('/')) return "";
  const std::string folder = base + "/feedbench/indexes/";
  std::error_code error;
  std::filesystem::create_directories(folder, error);
  return error ? "" : folder;
}

// One shard's answer. Its first line says which bytes it is about.
class KeptScan {
 public:
  KeptScan(const Store& store, const std::string& shard, const std::string& folder,
           const std::string& recipe) {
    const EntryStatus status = store.status(shard);
    // Without a version, a change would not show.
    if (folder.empty() || status.error != 0 || status.version == 0) return;
    const std::uint64_t name =
        hash_text(hash_text(0, store.local_path(shard).value_or(shard)), recipe);
    path_ = fmt::format("{}{:016x}", folder, name);
    stamp_ = fmt::format("{} {}\n", status.size_bytes, status.version);
  }

  std::optional<std::string> read() const {
    const std::string text = path_.empty() ? "" : read_text(path_).value_or("");
    if (text.empty() || !text.starts_with(stamp_)) return std::nullopt;
    return text.substr(stamp_.size());
  }

  // False if another process is scanning the shard. The claim ends with this object.
  bool claim() {
    if (path_.empty()) return true;
    lock_ = Descriptor(open((path_ + ".lock").c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600));
    return !lock_ || flock(lock_.get(), LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK;
  }

  void write(const std::string& answer) const {
    if (path_.empty()) return;
    try {
      AtomicFile file(path_);
      file.append(as_bytes(stamp_));
      file.append(as_bytes(answer));
      file.commit(true);
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the next run will scan again.
    }
  }

 private:
  std::string path_;  // Empty if nothing is kept.
  std::string stamp_;
  Descriptor lock_;
};

}  // namespace

std::vector<std::string> scan_once(const Store& store, const std::vector<std::string>& paths,
                                   const std::string& recipe, const FileScan& scan,
                                   const std::function<void()>& on_wait) {
  if (paths.empty()) return {};
  const std::string folder = recipe.empty() ? "" : folder_of_scans();
  const int threads = std::max(default_threads(), is_address(paths[0]) ? kFewestFarScanners : 1);
  std::vector<std::optional<std::string>> found(paths.size());
  // First what nobody else is at, and then what is left.
  for (const bool waits : {false, true}) {
    const auto find = [&](std::size_t i, const std::stop_token& stop) {
      if (found[i]) return;
      KeptScan kept(store, paths[i], folder, recipe);
      while (!(found[i] = kept.read()) && !kept.claim()) {
        if (!waits || stop.stop_requested()) return;
        std::this_thread::sleep_for(std::chrono::milliseconds(20));
      }
      if (found[i] || (found[i] = kept.read())) return;
      found[i] = scan(i, stop);
      if (!stop.stop_requested()) kept.write(*found[i]);
    };
    parallel_for(paths.size(), threads, find, on_wait);
  }
  std::vector<std::string> answers;
  for (auto& answer : found) answers.push_back(std::move(*answer));
  return answers;
}

}  // namespace feedbench

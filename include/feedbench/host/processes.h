#pragma once

#include <optional>
#include <string>
#include <vector>

/// What /proc says about other processes. One that has ended gives zeros and empty lists.
namespace feedbench {

/// False for a zombie too.
bool is_process_alive(int pid);

/// `root` and its living descendants; empty if it is gone.
std::vector<int> process_tree(int root);

/// Running totals, which include the children that these processes have waited for.
struct ProcessUsage {
  double cpu_seconds = 0;
  double read_bytes = 0;     ///< Returned by read calls, from the cache or not.
  double storage_bytes = 0;  ///< Fetched from storage.
  double major_faults = 0;
  bool reads_are_visible = true;  ///< False if the first is another user's.
};

ProcessUsage usage_of(const std::vector<int>& processes);

/// Of the environment that the process started with.
std::optional<std::string> variable_of_process(int pid, const std::string& name);

/// The CPUs in the process's affinity mask.
std::vector<int> allowed_cpus(int pid);

/// One thread of a process. Each call reads the kernel's present answer.
class ThreadInfo {
 public:
  struct Schedule {
    double running_seconds = 0;
    double queued_seconds = 0;  ///< Ready to run, without a CPU.
  };

  /// `root` prefixes /proc, for saved trees.
  ThreadInfo(int pid, int id, const std::string& root = "");
  static std::vector<ThreadInfo> of_process(int pid);

  int id() const { return id_; }
  Schedule schedule() const;
  /// Whether the kernel tells `queued_seconds`. gVisor does not.
  static bool knows_queueing();
  /// Whether it is asleep on storage. A wait for FUSE takes a second look, which `look_for_fuse`
  /// allows.
  bool waits_for_storage(bool look_for_fuse) const;
  /// Whether it is inside open, stat, close or a listing.
  bool is_in_metadata_call() const;
  /// The absolute path that it is opening; empty if it is not, or if that cannot be seen.
  std::string path_being_opened() const;
  /// Whether it is asleep in poll or select.
  bool is_polling() const;
  /// Whether it is on a CPU, waits for one, or waits for storage.
  bool is_at_work() const;
  std::string name() const;
  /// What its read calls have returned.
  double read_bytes() const;

 private:
  int id_;
  std::string folder_;
};

/// Whether a thread of a user's program in that state, as in /proc, is asleep on storage. Lustre
/// waits in I.
inline bool is_storage_wait(char state) { return state == 'D' || state == 'I'; }

/// What to put before the process's paths to reach them from here: empty, unless it has a mount
/// namespace of its own. That holds while it lives.
std::string root_of_process(int pid);

struct OpenFile {
  std::string path;
  int mount_id = 0;  ///< As in mountinfo.
};

/// The readable files behind a process's highest descriptors, without those in /dev, /proc and
/// /sys. It calls no `stat`, which could hang on the very mount that is slow.
std::vector<OpenFile> open_files_of(int pid, const std::string& root = "");

/// Likewise the large files that it has mapped, without programs and libraries.
std::vector<OpenFile> mapped_files_of(int pid);

}  // namespace feedbench

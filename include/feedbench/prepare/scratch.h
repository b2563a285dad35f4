#pragma once

#include <optional>
#include <string>
#include <vector>

#include "feedbench/core/file.h"

namespace feedbench {

/// A unique hidden folder that is locked while it lives, and removed with all it holds afterwards.
class Scratch {
 public:
  /// Makes it in `parent`, and removes any there that a dead run left behind. Throws Error.
  explicit Scratch(const std::string& parent);
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch();

  const std::string& path() const { return path_; }
  /// A tenth of the space that was free at the start.
  std::uint64_t max_bytes() const { return max_bytes_; }

  /// Removes every living scratch folder, from any thread: for a process that is about to exit.
  static void remove_all_now();

 private:
  std::string path_;
  Descriptor lock_;
  std::uint64_t max_bytes_ = 0;
};

/// Whether `path` is one of `folders` or lies below one, once links are resolved.
bool is_inside(const std::string& path, const std::vector<std::string>& folders);

/// The user's cache folder, or else the folder for temporary files.
std::string cache_folder();

/// A folder to write in that is on the mount of `data_roots[0]` and outside all of them.
std::optional<std::string> find_place_beside(const std::vector<std::string>& data_roots);

/// Whether this user may create entries in `folder`, and its mode does not ask everybody not to.
bool may_write_in(const std::string& folder);

std::uint64_t free_bytes(const std::string& folder);

/// Throws UsageError unless a Scratch in `parent` may take `bytes`, which `job` needs.
void require_room(const std::string& parent, double bytes, const std::string& job);

}  // namespace feedbench

#pragma once

#include <string>
#include <vector>

#include "feedbench/result/result.h"

namespace feedbench {

/// How much the kernel's counters can prove about reads from a mount.
enum class Backing : std::uint8_t {
  device,   ///< A block device: the process's counters show what it delivered.
  stacked,  ///< overlayfs on what is not known to be one: the same, when they move at all.
  nfs,
  memory,   ///< tmpfs or a RAM disk: never cold.
  opaque,   ///< FUSE, ZFS, a buffered loop device and the like: a cache may hide below.
  service,  ///< No file system of this machine: a Store that is reached by address.
};

struct MountInfo {
  Mount facts;                ///< Without a label.
  std::string device_number;  ///< The same for every view of one file system on one disk.
  std::string disk_stat;      ///< The device's statistics file; empty if it has none.
  Backing backing = Backing::opaque;
  std::string seen_by = "self";  ///< The process in whose mount namespace its point lies.
  std::string io_group;  ///< Without a `disk_stat`: the folder of a cgroup whose counters stand in.

  /// Whether every operation may be a round trip to a server.
  bool is_remote() const {
    return backing == Backing::nfs || backing == Backing::service ||
           (backing == Backing::opaque && disk_stat.empty());
  }

  /// Reads in flight that suit it when nothing has been measured.
  int default_depth() const { return is_remote() ? 128 : 64; }
};

/// The mount that holds `path`, which need not exist. `root` prefixes /proc and /sys, for saved
/// trees.
MountInfo find_mount(const std::string& path, const std::string& root = "");

/// The mount with that number in the mountinfo of the process `pid`, which has `path` open there;
/// unset if it has none.
std::optional<MountInfo> find_mount_of_process(int pid, int mount_id, const std::string& path);

/// The label of `mount` among `known`, such as "nfs-2". A new file system is added.
std::string label_mount(const MountInfo& mount, std::vector<MountInfo>& known);

}  // namespace feedbench

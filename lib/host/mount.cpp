#include "feedbench/host/mount.h"

#include <fmt/format.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <sys/vfs.h>

#include <algorithm>
#include <filesystem>

#include "feedbench/core/cgroup.h"
#include "feedbench/host/processes.h"
#include "host/overlay.h"
#include "host/proc_text.h"

namespace feedbench {
namespace {

namespace fs = std::filesystem;

std::string_view option_value(std::string_view options, std::string_view key) {
  for (const std::string_view option : split(options, ",")) {
    if (option.starts_with(key) && option.substr(key.size()).starts_with('='))
      return option.substr(key.size() + 1);
  }
  return {};
}

// Returns the device's name; empty if the mount has none.
std::string describe_device(const std::string& root, MountInfo& mount) {
  std::error_code missing;
  fs::path folder = fs::canonical(root + "/sys/dev/block/" + mount.device_number, missing);
  // Btrfs shows a number of its own, and only the source names the device.
  if (missing && mount.facts.source.starts_with("/dev/")) {
    const fs::path node = fs::weakly_canonical(root + mount.facts.source, missing);
    folder = fs::canonical(root + "/sys/class/block/" + node.filename().string(), missing);
  }
  if (missing) return {};
  mount.disk_stat = folder / "stat";
  if (fs::exists(folder / "partition", missing)) folder = folder.parent_path();
  mount.facts.device_model = read_value(folder / "device/model");
  mount.facts.read_ahead_kb = parse_number<int>(read_value(folder / "queue/read_ahead_kb"));
  // Without direct I/O a loop device reads through this machine's page cache a second time.
  return read_value(folder / "loop/dio") == "0" ? "" : folder.filename().string();
}

// In a chroot the mount that holds its root is not in the table.
void describe_unlisted(fs::path path, MountInfo& mount) {
  struct stat status {};
  while (stat(path.c_str(), &status) != 0 && path != path.parent_path()) path = path.parent_path();
  struct statfs system {};
  statfs(path.c_str(), &system);
  const std::map<std::uint32_t, const char*> types = {
      {0xEF53, "ext4"},        {0x58465342, "xfs"},  {0x9123683E, "btrfs"}, {0x01021994, "tmpfs"},
      {0x794C7630, "overlay"}, {0x65735546, "fuse"}, {0x6969, "nfs"}};
  if (const auto type = types.find(static_cast<std::uint32_t>(system.f_type)); type != types.end())
    mount.facts.type = type->second;
  mount.device_number = fmt::format("{}:{}", major(status.st_dev), minor(status.st_dev));
}

Backing backing_of(const std::string& type, const std::string& device) {
  if (type == "nfs" || type == "nfs4") return Backing::nfs;
  if (type == "tmpfs" || type == "ramfs" || type == "devtmpfs" || device.starts_with("zram") ||
      device.starts_with("ram"))
    return Backing::memory;
  if (type == "overlay") return Backing::stacked;
  return device.empty() || type.starts_with("fuse") ? Backing::opaque : Backing::device;
}

// Unset for a line that is not whole.
std::optional<MountInfo> parse_mount(std::string_view line) {
  const auto fields = split(line, " ");
  const auto dash = std::find(fields.begin(), fields.end(), "-");
  if (dash - fields.begin() < 6 || fields.end() - dash < 3) return std::nullopt;
  MountInfo mount{.device_number = std::string(fields[2])};
  mount.facts.point = unescape_mount_field(fields[4]);
  mount.facts.type = dash[1];
  mount.facts.source = unescape_mount_field(dash[2]);
  mount.facts.options = fmt::format(
      "{}{}", fields[5], fields.back().substr(std::min<std::size_t>(2, fields.back().size())));
  return mount;
}

MountInfo with_device(MountInfo mount, const std::string& root) {
  Mount& facts = mount.facts;
  if (facts.type == "fuse" && (facts.source == "blobfuse2" || facts.source == "mountpoint-s3"))
    facts.type += "." + facts.source;

  mount.backing =
      backing_of(facts.type, mount.device_number.empty() ? "" : describe_device(root, mount));
  if (!facts.read_ahead_kb) {
    facts.read_ahead_kb = parse_number<int>(
        read_value(root + "/sys/class/bdi/" + mount.device_number + "/read_ahead_kb"));
  }
  if (mount.backing == Backing::nfs) {
    facts.nfs = NfsFacts{std::string(option_value(facts.options, "vers")),
                         parse_number<int>(option_value(facts.options, "rsize")).value_or(0),
                         parse_number<int>(option_value(facts.options, "nconnect")).value_or(1)};
  }
  return mount;
}

std::vector<MountInfo> listed_mounts(const std::string& root) {
  std::vector<MountInfo> mounts;
  const std::string table = read_value(root + "/proc/self/mountinfo");
  for (const std::string_view line : split(table, "\n")) {
    if (std::optional<MountInfo> listed = parse_mount(line)) mounts.push_back(std::move(*listed));
  }
  return mounts;
}

std::string real_path(const std::string& path, const std::string& root) {
  std::error_code ignored;
  return root.empty() ? fs::weakly_canonical(fs::absolute(path), ignored).string() : path;
}

MountInfo mount_holding(const std::string& real, const std::string& root) {
  MountInfo mount{{.type = "unknown"}};
  for (MountInfo& listed : listed_mounts(root)) {
    const std::string& point = listed.facts.point;
    // Of two mounts on one point, the later covers the earlier.
    if ((real + "/").starts_with(point == "/" ? point : point + "/") &&
        point.size() >= mount.facts.point.size())
      mount = std::move(listed);
  }
  if (mount.facts.point.empty() && root.empty()) describe_unlisted(real, mount);
  return with_device(std::move(mount), root);
}

// overlayfs has a device number of its own, so the disk is sought in other ways, the surest first.
MountInfo with_disk_below(MountInfo mount, const std::string& path, const std::string& root) {
  if (mount.backing != Backing::stacked) return mount;
  const std::string seen =
      root + (mount.seen_by == "self" ? "" : "/proc/" + mount.seen_by + "/root");
  const std::string layer = layer_holding(mount.facts, path, root);
  MountInfo below = layer.empty() ? mount : mount_holding(real_path(layer, root), root);
  if (below.backing == Backing::stacked && root.empty()) {
    for (MountInfo& other : listed_mounts(root)) {
      if (other.facts.source.starts_with("/dev/") &&
          is_same_file_system(other.facts.point, seen + mount.facts.point))
        below = with_device(std::move(other), root);
    }
  }
  if (below.backing == Backing::stacked) {
    mount.io_group = Cgroup(root, mount.seen_by).io_folder();
    if (!mount.io_group.empty() || !root.empty()) return mount;
    below = with_device({.device_number = only_disk_as_large_as(seen + mount.facts.point)}, root);
  }
  if (below.backing != Backing::device) return mount;
  mount.backing = Backing::device;
  mount.device_number += " on " + below.device_number;
  mount.disk_stat = below.disk_stat;
  mount.facts.device_model = below.facts.device_model;
  mount.facts.read_ahead_kb = below.facts.read_ahead_kb;
  return mount;
}

}  // namespace

MountInfo find_mount(const std::string& path, const std::string& root) {
  const std::string real = real_path(path, root);
  return with_disk_below(mount_holding(real, root), real, root);
}

std::optional<MountInfo> find_mount_of_process(int pid, int mount_id, const std::string& path) {
  const std::string table = read_value(fmt::format("/proc/{}/mountinfo", pid));
  for (const std::string_view line : split(table, "\n")) {
    std::optional<MountInfo> mount =
        line.starts_with(fmt::format("{} ", mount_id)) ? parse_mount(line) : std::nullopt;
    if (!mount) continue;
    if (!root_of_process(pid).empty()) mount->seen_by = std::to_string(pid);
    return with_disk_below(with_device(std::move(*mount), ""), path, "");
  }
  return std::nullopt;
}

std::string label_mount(const MountInfo& mount, std::vector<MountInfo>& known) {
  const std::string family = mount.backing == Backing::nfs
                                 ? "nfs"
                                 : mount.facts.type.substr(0, mount.facts.type.find('.'));
  int number = 1;
  for (const MountInfo& other : known) {
    if (other.device_number == mount.device_number) return other.facts.label;
    number += other.facts.label.starts_with(family + "-") ? 1 : 0;
  }
  known.push_back(mount);
  return known.back().facts.label = fmt::format("{}-{}", family, number);
}

}  // namespace feedbench

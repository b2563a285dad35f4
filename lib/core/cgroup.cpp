#include "feedbench/core/cgroup.h"

#include <algorithm>

#include "feedbench/core/file.h"
#include "feedbench/core/text.h"

namespace feedbench {
namespace {

bool lists(std::string_view commas, std::string_view name) {
  const auto names = split(commas, ",");
  return std::find(names.begin(), names.end(), name) != names.end();
}

// The process's path in the v1 hierarchy of `controller`, or in v2 when that is empty.
std::optional<std::string> group_path(std::string_view membership, std::string_view controller) {
  for (const std::string_view line : split(membership, "\n")) {
    const std::size_t first = line.find(':');
    const std::size_t second = line.find(':', first + 1);
    if (second == std::string_view::npos) continue;
    const std::string_view controllers = line.substr(first + 1, second - first - 1);
    if (controller.empty() ? controllers.empty() : lists(controllers, controller)) {
      return std::string(line.substr(second + 1));
    }
  }
  return std::nullopt;
}

std::vector<std::string> folders_of(const std::string& root, std::string_view mountinfo,
                                    std::string_view membership, std::string_view controller) {
  std::vector<std::string> folders;
  for (const std::string_view line : split(mountinfo, "\n")) {
    const auto fields = split(line, " ");
    if (fields.size() < 10) continue;
    const std::string_view type = fields[fields.size() - 3];
    if (type != "cgroup2" && (type != "cgroup" || !lists(fields.back(), controller))) continue;
    auto path = group_path(membership, type == "cgroup" ? controller : "");
    if (!path) continue;
    // A container mounts its own group as the top of the hierarchy.
    if (fields[3] != "/" && path->starts_with(fields[3])) path->erase(0, fields[3].size());
    if (*path == "/") path->clear();
    while (true) {
      folders.push_back(root + std::string(fields[4]) + *path);
      if (path->find('/') == std::string::npos) break;
      path->erase(path->rfind('/'));
    }
  }
  return folders;
}

std::optional<double> number_in(const std::string& path, std::size_t field = 0) {
  const std::string text = read_text(path).value_or("");
  const auto fields = split(text);
  return field < fields.size() ? parse_number<double>(fields[field]) : std::nullopt;
}

// In a file of lines such as "nr_throttled 3"; 0 if it has no such line.
double counter_in(const std::string& path, std::string_view name) {
  const std::string text = read_text(path).value_or("");
  const auto fields = split(text);
  const auto found = std::find(fields.begin(), fields.end(), name);
  return fields.end() - found < 2 ? 0 : parse_number<double>(found[1]).value_or(0);
}

void keep_lowest(std::optional<double>& lowest, std::optional<double> value) {
  if (value && *value > 0 && (!lowest || *value < *lowest)) lowest = value;
}

}  // namespace

Cgroup::Cgroup(const std::string& root, const std::string& pid) {
  const std::string mountinfo = read_text(root + "/proc/self/mountinfo").value_or("");
  const std::string membership = read_text(root + "/proc/" + pid + "/cgroup").value_or("");
  cpu_folders_ = folders_of(root, mountinfo, membership, "cpu");
  memory_folders_ = folders_of(root, mountinfo, membership, "memory");
  io_folders_ = folders_of(root, mountinfo, membership, "blkio");
}

std::string Cgroup::io_folder() const {
  for (const std::string& folder : io_folders_) {
    for (const char* file : {"/io.stat", "/blkio.throttle.io_serviced_recursive"}) {
      // Each line of a device starts with its number.
      if (read_text(folder + file).value_or("").find(':') != std::string::npos) return folder;
    }
  }
  return "";
}

std::optional<double> Cgroup::cpu_quota() const {
  std::optional<double> lowest;
  const auto consider = [&](std::optional<double> quota, std::optional<double> period) {
    if (quota && period && *period > 0) keep_lowest(lowest, *quota / *period);
  };
  for (const std::string& folder : cpu_folders_) {
    consider(number_in(folder + "/cpu.max"), number_in(folder + "/cpu.max", 1));
    consider(number_in(folder + "/cpu.cfs_quota_us"), number_in(folder + "/cpu.cfs_period_us"));
  }
  return lowest;
}

std::optional<double> Cgroup::memory_limit_bytes() const {
  std::optional<double> lowest;
  for (const std::string& folder : memory_folders_) {
    keep_lowest(lowest, number_in(folder + "/memory.max"));
    keep_lowest(lowest, number_in(folder + "/memory.high"));  // Past it, a process hardly moves.
    keep_lowest(lowest, number_in(folder + "/memory.limit_in_bytes"));
  }
  return lowest;
}

std::optional<double> Cgroup::spare_memory_bytes() const {
  std::optional<double> lowest;
  const auto consider = [&](const std::string& folder, const char* limit_file,
                            const char* usage_file, const std::string& prefix) {
    const auto limit = number_in(folder + limit_file);
    const auto usage = number_in(folder + usage_file);
    if (!limit || !usage) return;
    const double cached = counter_in(folder + "/memory.stat", prefix + "active_file") +
                          counter_in(folder + "/memory.stat", prefix + "inactive_file");
    keep_lowest(lowest, std::max(*limit - *usage + cached, 1.0));
  };
  for (const std::string& folder : memory_folders_) {
    consider(folder, "/memory.max", "/memory.current", "");
    consider(folder, "/memory.high", "/memory.current", "");
    consider(folder, "/memory.limit_in_bytes", "/memory.usage_in_bytes", "total_");
  }
  return lowest;
}

double Cgroup::throttled_seconds() const {
  double total = 0;
  for (const std::string& folder : cpu_folders_) {
    const auto period_us = number_in(folder + "/cpu.max", 1);
    total += counter_in(folder + "/cpu.stat", "nr_throttled") *
             (period_us ? *period_us : number_in(folder + "/cpu.cfs_period_us").value_or(0)) / 1e6;
  }
  return total;
}

}  // namespace feedbench

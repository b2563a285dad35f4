#include "feedbench/host/processes.h"

#include <dirent.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>
#include <filesystem>
#include <map>
#include <memory>
#include <set>

#include "host/proc_text.h"

namespace feedbench {
namespace {

std::vector<int> numbered_entries(const std::string& folder) {
  std::vector<int> numbers;
  const std::unique_ptr<DIR, int (*)(DIR*)> listing(opendir(folder.c_str()), closedir);
  if (!listing) return numbers;
  while (const dirent* entry = readdir(listing.get())) {
    if (const auto number = parse_number<int>(entry->d_name)) numbers.push_back(*number);
  }
  return numbers;
}

// What follows the command's name in a stat file: the state, the parent and so on.
std::string stat_after_name(const std::string& path) {
  const std::string text = read_value(path);
  return text.substr(std::min(text.size(), text.rfind(')') + 2));
}

std::uint64_t parse_hex(std::string_view text) {
  return std::strtoull(std::string(text).c_str(), nullptr, 16);
}

// For gVisor, which does not tell a descriptor's mount. Of those on one point, the last hides the
// others.
std::optional<int> mount_id_by_path(std::string_view mountinfo, const std::string& path) {
  std::optional<int> id;
  std::size_t longest = 0;
  for (const std::string_view line : split(mountinfo, "\n")) {
    const auto fields = split(line);
    const std::string point = fields.size() > 4 ? unescape_mount_field(fields[4]) : "";
    if (point.empty() || point.size() < longest || !(point == "/" || path.starts_with(point + "/")))
      continue;
    id = parse_number<int>(fields[0]);
    longest = point.size();
  }
  return id;
}

bool may_be_data(std::string_view path) {
  return path.starts_with('/') && !path.starts_with("/dev/") && !path.starts_with("/proc/") &&
         !path.starts_with("/sys/");
}

}  // namespace

bool is_process_alive(int pid) {
  const std::string stat = stat_after_name(fmt::format("/proc/{}/stat", pid));
  return !stat.empty() && stat[0] != 'Z';
}

std::vector<int> process_tree(int root) {
  const std::string root_stat = stat_after_name(fmt::format("/proc/{}/stat", root));
  if (root_stat.empty()) return {};
  std::multimap<int, int> children;
  for (const int pid : numbered_entries("/proc")) {
    const std::string stat = stat_after_name(fmt::format("/proc/{}/stat", pid));
    children.emplace(static_cast<int>(number_at(split(std::string_view(stat).substr(0, 16)), 1)),
                     pid);
  }
  std::vector<int> tree = {root};
  for (std::size_t i = 0; i < tree.size(); ++i) {
    const auto [begin, end] = children.equal_range(tree[i]);
    for (auto child = begin; child != end; ++child) tree.push_back(child->second);
    children.erase(begin, end);
  }
  return tree;
}

ProcessUsage usage_of(const std::vector<int>& processes) {
  ProcessUsage usage;
  for (const int pid : processes) {
    const std::string stat = stat_after_name(fmt::format("/proc/{}/stat", pid));
    const auto fields = split(stat);
    for (std::size_t time = 11; time <= 14; ++time)
      usage.cpu_seconds += number_at(fields, time) / static_cast<double>(sysconf(_SC_CLK_TCK));
    usage.major_faults += number_at(fields, 9);
    const auto io = read_text(fmt::format("/proc/{}/io", pid));
    // One that is ending belongs to root.
    if (!io && pid == processes.front() && is_process_alive(pid)) usage.reads_are_visible = false;
    usage.read_bytes += number_after(io.value_or(""), "rchar");
    usage.storage_bytes += number_after(io.value_or(""), "read_bytes");
  }
  return usage;
}

std::optional<std::string> variable_of_process(int pid, const std::string& name) {
  const std::string all = read_text(fmt::format("/proc/{}/environ", pid)).value_or("");
  for (const std::string_view entry : split(all, std::string_view("\0", 1))) {
    if (entry.starts_with(name + "=")) return std::string(entry.substr(name.size() + 1));
  }
  return std::nullopt;
}

std::vector<int> allowed_cpus(int pid) {
  std::vector<int> cpus;
  cpu_set_t mask;
  if (sched_getaffinity(pid, sizeof mask, &mask) != 0) return cpus;
  for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
    if (CPU_ISSET(cpu, &mask)) cpus.push_back(cpu);
  }
  return cpus;
}

ThreadInfo::ThreadInfo(int pid, int id, const std::string& root)
    : id_(id), folder_(fmt::format("{}/proc/{}/task/{}", root, pid, id)) {}

std::vector<ThreadInfo> ThreadInfo::of_process(int pid) {
  std::vector<ThreadInfo> threads;
  for (const int id : numbered_entries(fmt::format("/proc/{}/task", pid)))
    threads.push_back({pid, id});
  return threads;
}

ThreadInfo::Schedule ThreadInfo::schedule() const {
  const std::string text = read_value(folder_ + "/schedstat");
  if (const auto fields = split(text); !fields.empty())
    return {number_at(fields, 0) / 1e9, number_at(fields, 1) / 1e9};
  const std::string stat = stat_after_name(folder_ + "/stat");
  const auto ticks = split(stat);
  return {(number_at(ticks, 11) + number_at(ticks, 12)) /
          static_cast<double>(sysconf(_SC_CLK_TCK))};
}

bool ThreadInfo::knows_queueing() { return access("/proc/self/schedstat", R_OK) == 0; }

bool ThreadInfo::waits_for_storage(bool look_for_fuse) const {
  const std::string stat = stat_after_name(folder_ + "/stat");
  // Waits for FUSE are interruptible, so they do not show as D.
  return is_storage_wait(stat[0]) || (stat.starts_with('S') && look_for_fuse &&
                                      read_value(folder_ + "/wchan") == "request_wait_answer");
}

bool ThreadInfo::is_in_metadata_call() const {
  constexpr std::array kCalls = {SYS_openat, SYS_close,      SYS_statx,    SYS_newfstatat,
                                 SYS_fstat,  SYS_getdents64, SYS_faccessat};
  const std::string call = read_value(folder_ + "/syscall");
  return !call.empty() && std::count(kCalls.begin(), kCalls.end(),
                                     parse_number<int>(split(call)[0]).value_or(-1)) > 0;
}

std::string ThreadInfo::path_being_opened() const {
  const std::string call = read_value(folder_ + "/syscall");
  const auto fields = split(call);
  if (fields.size() < 3 || parse_number<int>(fields[0]) != SYS_openat) return "";
  std::string path(PATH_MAX, '\0');
  const Descriptor memory = open_to_read(folder_ + "/mem");
  if (pread(memory.get(), path.data(), path.size(), static_cast<off_t>(parse_hex(fields[2]))) <= 0)
    return "";
  path.resize(std::min(path.find('\0'), path.size()));
  if (path.starts_with('/')) return path;
  const auto start = static_cast<int>(parse_hex(fields[1]));
  std::error_code gone;
  const auto folder = std::filesystem::read_symlink(
      start == AT_FDCWD ? folder_ + "/cwd" : fmt::format("{}/fd/{}", folder_, start), gone);
  return gone ? "" : (folder / path).string();
}

bool ThreadInfo::is_polling() const {
  const std::string place = read_value(folder_ + "/wchan");
  return place.find("poll") != std::string::npos || place.find("select") != std::string::npos;
}

bool ThreadInfo::is_at_work() const {
  return stat_after_name(folder_ + "/stat").starts_with('R') || waits_for_storage(true);
}

std::string ThreadInfo::name() const { return read_value(folder_ + "/comm"); }

double ThreadInfo::read_bytes() const { return number_after(read_value(folder_ + "/io"), "rchar"); }

std::vector<OpenFile> open_files_of(int pid, const std::string& root) {
  const std::string process = fmt::format("{}/proc/{}", root, pid);
  constexpr std::ptrdiff_t kMostDescriptors = 256;
  std::vector<int> descriptors = numbered_entries(process + "/fd");
  if (std::ssize(descriptors) > kMostDescriptors)
    descriptors.erase(descriptors.begin(), descriptors.end() - kMostDescriptors);
  std::vector<OpenFile> files;
  for (const int fd : descriptors) {
    std::error_code closed;
    std::string path = std::filesystem::read_symlink(fmt::format("{}/fd/{}", process, fd), closed);
    if (!may_be_data(path)) continue;
    const std::string info = read_value(fmt::format("{}/fdinfo/{}", process, fd));
    const bool is_written = value_after(info, "flags").ends_with('1');  // In octal.
    if (is_written || info.empty()) continue;
    auto mount_id = parse_number<int>(value_after(info, "mnt_id"));
    if (!mount_id) mount_id = mount_id_by_path(read_value(process + "/mountinfo"), path);
    if (mount_id) files.push_back({std::move(path), *mount_id});
  }
  return files;
}

std::vector<OpenFile> mapped_files_of(int pid) {
  constexpr std::uint64_t kLeastMappedBytes = 1 << 20;
  std::map<std::string, int> mount_ids;  // By the device's number.
  const std::string mounts = read_value(fmt::format("/proc/{}/mountinfo", pid));
  for (const std::string_view line : split(mounts, "\n")) {
    if (const auto fields = split(line); fields.size() > 2)
      mount_ids.emplace(fields[2], static_cast<int>(number_at(fields, 0)));
  }
  std::map<std::string, int> large;
  std::set<std::string> programs;
  const std::string maps = read_value(fmt::format("/proc/{}/maps", pid));
  for (const std::string_view line : split(maps, "\n")) {
    const auto fields = split(line);
    if (fields.size() < 6) continue;
    const std::string path(line.substr(static_cast<std::size_t>(fields[5].data() - line.data())));
    if (fields[1].find('x') != std::string_view::npos) programs.insert(path);
    const auto mount_id = mount_ids.find(fmt::format(
        "{}:{}", parse_hex(fields[3]), parse_hex(fields[3].substr(fields[3].find(':') + 1))));
    if (parse_hex(fields[0].substr(fields[0].find('-') + 1)) - parse_hex(fields[0]) >=
            kLeastMappedBytes &&
        may_be_data(path) && mount_id != mount_ids.end())
      large[path] = mount_id->second;
  }
  std::vector<OpenFile> files;
  for (const auto& [path, mount_id] : large) {
    if (!programs.contains(path)) files.push_back({path, mount_id});
  }
  return files;
}

std::string root_of_process(int pid) {
  std::error_code hidden;
  const auto ours = std::filesystem::read_symlink("/proc/self/ns/mnt", hidden);
  const auto theirs = std::filesystem::read_symlink(fmt::format("/proc/{}/ns/mnt", pid), hidden);
  return hidden || ours == theirs ? "" : fmt::format("/proc/{}/root", pid);
}

}  // namespace feedbench

#include "feedbench/host/processes.h"

#include <dirent.h>
#include <fmt/format.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <map>
#include <memory>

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

}  // namespace

bool is_process_alive(int pid) {
  const std::string stat = stat_after_name(fmt::format("/proc/{}/stat", pid));
  return !stat.empty() && stat[0] != 'Z';
}

std::vector<int> process_tree(int root) {
  const std::string own = stat_after_name(fmt::format("/proc/{}/stat", root));
  if (own.empty()) return {};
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
    const std::string io = read_value(fmt::format("/proc/{}/io", pid));
    usage.read_bytes += number_after(io, "rchar");
    usage.storage_bytes += number_after(io, "read_bytes");
  }
  return usage;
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

ThreadInfo::ThreadInfo(int pid, int id)
    : id_(id), folder_(fmt::format("/proc/{}/task/{}", pid, id)) {}

std::vector<ThreadInfo> ThreadInfo::of_process(int pid) {
  std::vector<ThreadInfo> threads;
  for (const int id : numbered_entries(fmt::format("/proc/{}/task", pid)))
    threads.push_back({pid, id});
  return threads;
}

ThreadInfo::Schedule ThreadInfo::schedule() const {
  const std::string text = read_value(folder_ + "/schedstat");
  const auto fields = split(text);
  return {number_at(fields, 0) / 1e9, number_at(fields, 1) / 1e9};
}

bool ThreadInfo::waits_for_storage(bool look_for_fuse) const {
  const std::string stat = stat_after_name(folder_ + "/stat");
  // Waits for FUSE are interruptible, so they do not show as D.
  return stat.starts_with('D') || (stat.starts_with('S') && look_for_fuse &&
                                   read_value(folder_ + "/wchan") == "request_wait_answer");
}

bool ThreadInfo::is_in_metadata_call() const {
  constexpr std::array kCalls = {SYS_openat, SYS_close,      SYS_statx,    SYS_newfstatat,
                                 SYS_fstat,  SYS_getdents64, SYS_faccessat};
  const std::string call = read_value(folder_ + "/syscall");
  return !call.empty() && std::count(kCalls.begin(), kCalls.end(),
                                     parse_number<int>(split(call)[0]).value_or(-1)) > 0;
}

double ThreadInfo::read_bytes() const { return number_after(read_value(folder_ + "/io"), "rchar"); }

std::vector<OpenFile> open_files_of(int pid) {
  constexpr std::ptrdiff_t kMostDescriptors = 256;
  std::vector<int> descriptors = numbered_entries(fmt::format("/proc/{}/fd", pid));
  if (std::ssize(descriptors) > kMostDescriptors)
    descriptors.erase(descriptors.begin(), descriptors.end() - kMostDescriptors);
  std::vector<OpenFile> files;
  for (const int fd : descriptors) {
    std::error_code closed;
    std::string path =
        std::filesystem::read_symlink(fmt::format("/proc/{}/fd/{}", pid, fd), closed);
    if (fd <= STDERR_FILENO || !path.starts_with('/') || path.starts_with("/dev/") ||
        path.starts_with("/proc/") || path.starts_with("/sys/"))
      continue;
    const std::string info = read_value(fmt::format("/proc/{}/fdinfo/{}", pid, fd));
    if (const auto mount_id = parse_number<int>(value_after(info, "mnt_id")))
      files.push_back({std::move(path), *mount_id});
  }
  return files;
}

}  // namespace feedbench

#include "watch/hook.h"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <filesystem>

#include "feedbench/core/error.h"
#include "feedbench/core/text.h"

namespace feedbench {
namespace {

struct HookFile {
  const char* name;
  const char* text;
};

constexpr std::array kHookFiles = {
#include <hook_files.inc>
};

}  // namespace

std::string temporary_folder() {
  std::error_code unusable;
  const std::string folder = std::filesystem::temp_directory_path(unusable);
  return may_write_in(folder) ? folder : cache_folder();
}

Hook::Hook() : folder_(temporary_folder()) {
  if (folder_.path().find(':') != std::string::npos)
    throw Error("PYTHONPATH cannot hold a folder whose name has a colon");
  for (const HookFile& file : kHookFiles) {
    const std::filesystem::path path = folder_.path() + "/" + file.name;
    std::error_code reported_by_the_write;
    std::filesystem::create_directories(path.parent_path(), reported_by_the_write);
    write_file(path, as_bytes(file.text));
  }
  const std::string events = folder_.path() + "/events";
  events_ = Descriptor(open(events.c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
  if (!events_) throw_errno(events, "create");
}

std::vector<std::string> Hook::environment() const {
  constexpr std::string_view kPrefix = "PYTHONPATH=";
  std::vector<std::string> variables = {std::string(kPrefix) + folder_.path()};
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view variable = *entry;
    if (!variable.starts_with(kPrefix)) {
      variables.emplace_back(variable);
    } else if (variable != kPrefix) {  // An empty part would stand for the working folder.
      variables[0].append(":").append(variable.substr(kPrefix.size()));
    }
  }
  return variables;
}

void Hook::read_lines(const std::function<void(std::string_view line)>& each) {
  std::array<char, 65536> block;
  for (ssize_t got = 0; (got = read(events_.get(), block.data(), block.size())) > 0;) {
    read_bytes_ += static_cast<std::uint64_t>(got);
    unfinished_line_.append(block.data(), static_cast<std::size_t>(got));
    const std::size_t whole = unfinished_line_.rfind('\n') + 1;
    for (const std::string_view line :
         split(std::string_view(unfinished_line_).substr(0, whole), "\n"))
      each(line);
    unfinished_line_.erase(0, whole);
  }
  // Over days, what has been read must not fill the disk.
  constexpr std::uint64_t kStep = 1 << 20;
  if (read_bytes_ >= kStep)
    fallocate(events_.get(), FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0,
              static_cast<off_t>(read_bytes_ / kStep * kStep));
}

}  // namespace feedbench

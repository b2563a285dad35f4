#include "watch/startup_folder.h"

#include <unistd.h>

#include <array>
#include <filesystem>

#include "feedbench/core/error.h"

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

std::vector<std::string> own_environment() {
  std::vector<std::string> variables;
  for (char** entry = environ; *entry != nullptr; ++entry) variables.emplace_back(*entry);
  return variables;
}

StartupFolder::StartupFolder() : folder_(temporary_folder()) {
  if (folder_.path().find(':') != std::string::npos)
    throw Error("PYTHONPATH cannot hold a folder whose name has a colon");
  for (const HookFile& file : kHookFiles) {
    const std::filesystem::path path = folder_.path() + "/" + file.name;
    std::error_code reported_by_the_write;
    std::filesystem::create_directories(path.parent_path(), reported_by_the_write);
    write_file(path, as_bytes(file.text));
  }
}

std::vector<std::string> StartupFolder::first_on_python_path(
    const std::vector<std::string>& environment) const {
  constexpr std::string_view kPrefix = "PYTHONPATH=";
  std::vector<std::string> variables = {std::string(kPrefix) + folder_.path()};
  for (const std::string_view variable : environment) {
    if (!variable.starts_with(kPrefix)) {
      variables.emplace_back(variable);
    } else if (variable != kPrefix) {  // An empty part would stand for the working folder.
      variables[0].append(":").append(variable.substr(kPrefix.size()));
    }
  }
  return variables;
}

}  // namespace feedbench

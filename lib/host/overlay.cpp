#include "host/overlay.h"

#include <sys/statvfs.h>

#include <filesystem>

#include "host/proc_text.h"

namespace feedbench {
namespace {

// A file system's own tables take the rest of its device.
constexpr double kLeastShareOfDevice = 0.9;

// From the top down.
std::vector<std::string> layers_of(std::string_view options) {
  std::vector<std::string> layers;
  for (const std::string_view option : split(options, ",")) {
    const std::string_view value = option.substr(option.find('=') + 1);
    if (option.starts_with("upperdir=")) layers.insert(layers.begin(), unescape_mount_field(value));
    if (option.starts_with("lowerdir+=")) layers.push_back(unescape_mount_field(value));
    if (!option.starts_with("lowerdir=")) continue;
    for (const std::string_view lower : split(value, ":"))
      layers.push_back(unescape_mount_field(lower));
  }
  return layers;
}

}  // namespace

std::string layer_holding(const Mount& overlay, const std::string& path, const std::string& root) {
  namespace fs = std::filesystem;
  std::vector<std::string> layers = layers_of(overlay.options);
  std::error_code missing;
  const auto is_seen = [&](const std::string& layer) {
    return layer.starts_with('/') && fs::is_directory(root + layer, missing);
  };
  const std::string inside = "/" + path.substr(std::min(overlay.point.size(), path.size()));
  for (const std::string& layer : layers) {
    if (is_seen(layer) && fs::is_regular_file(fs::path(root + layer) += inside, missing))
      return layer;
  }
  return !layers.empty() && is_seen(layers[0]) ? layers[0] : "";
}

bool is_same_file_system(const std::string& one, const std::string& other) {
  struct statvfs first {};
  struct statvfs second {};
  return statvfs(one.c_str(), &first) == 0 && statvfs(other.c_str(), &second) == 0 &&
         first.f_blocks == second.f_blocks && first.f_files == second.f_files &&
         std::abs(ratio(first.f_bfree + 1, second.f_bfree + 1) - 1) < 0.001;
}

std::string only_disk_as_large_as(const std::string& path) {
  namespace fs = std::filesystem;
  struct statvfs status {};
  if (statvfs(path.c_str(), &status) != 0) return "";
  std::vector<fs::path> fitting;
  std::error_code error;
  for (const fs::directory_entry& device : fs::directory_iterator("/sys/class/block", error)) {
    const double bytes = 512 * parse_number<double>(read_value(device.path() / "size")).value_or(0);
    const double share = ratio(status.f_blocks * status.f_frsize, bytes);
    if (share >= kLeastShareOfDevice && share <= 1 &&
        fs::is_empty(device.path() / "holders", error))
      fitting.push_back(fs::canonical(device, error));
  }
  // A disk, and a partition that takes nearly all of it.
  std::ranges::sort(fitting);
  if (fitting.size() == 2 && fitting[1].parent_path() == fitting[0]) fitting.pop_back();
  return fitting.size() == 1 ? read_value(fitting[0] / "dev") : "";
}

}  // namespace feedbench

#pragma once

#include "feedbench/result/result.h"

/// Ways to find the disk below an overlayfs mount.
namespace feedbench {

/// The folder of the topmost layer that has the file `path`, or for anything else that of the
/// topmost of all. Empty if the layers cannot be seen, as inside most containers.
std::string layer_holding(const Mount& overlay, const std::string& path, const std::string& root);

/// By their sizes, which an overlay takes from its upper layer. A container usually has a few files
/// of that layer's disk mounted, such as /etc/hosts.
bool is_same_file_system(const std::string& one, const std::string& other);

/// The number of the one block device that the file system of `path` could fill; else empty.
std::string only_disk_as_large_as(const std::string& path);

}  // namespace feedbench

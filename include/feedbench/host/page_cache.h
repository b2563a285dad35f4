#pragma once

#include <string>
#include <vector>

namespace feedbench {

/// Writes out what is dirty on the file system that holds `path`. False if that cannot be opened.
bool flush_file_system(const std::string& path);

/// Flushes, and then asks the kernel to drop these files from the page cache. It needs no root and
/// promises nothing: only counters can show that it worked. Files that cannot be opened are passed
/// over.
/// Files that are known to be clean need no `flush`, which would wait for all that others write.
void evict_files(const std::vector<std::string>& paths, bool flush = true);

}  // namespace feedbench

#include "feedbench/host/page_cache.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <set>

#include "feedbench/core/file.h"
#include "feedbench/core/mutex.h"
#include "feedbench/core/parallel.h"
#include "feedbench/core/stall.h"

namespace feedbench {

bool flush_file_system(const std::string& path) {
  Descriptor file;
  {
    const StallGuard guard(path);
    file = open_to_read(path);
  }
  return file && syncfs(file.get()) == 0;
}

void evict_files(const std::vector<std::string>& paths, bool flush) {
  Mutex flushing;  // Guards `flushed`, and holds the others back until a flush is done.
  std::set<dev_t> flushed;
  parallel_for(paths.size(), waiting_threads(), [&](std::size_t i) {
    Descriptor file;
    struct stat status {};
    {
      const StallGuard guard(paths[i]);
      file = open_to_read(paths[i]);
      if (!file || fstat(file.get(), &status) != 0) return;
    }
    if (flush) {
      // Dirty pages are never dropped. One flush per file system costs far less than one per file.
      const MutexLock lock(flushing);
      if (flushed.insert(status.st_dev).second) syncfs(file.get());
    }
    const StallGuard guard(paths[i]);
    posix_fadvise(file.get(), 0, 0, POSIX_FADV_DONTNEED);
  });
}

}  // namespace feedbench

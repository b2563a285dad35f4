#include "feedbench/core/error.h"

#include <fmt/format.h>

#include <algorithm>
#include <cerrno>
#include <system_error>
#include <vector>

#include "feedbench/core/mutex.h"
#include "feedbench/core/text.h"

namespace feedbench {
namespace {

constexpr int kFirstCause = 1 << 16;  // Far past any errno value.

struct Causes {
  using Cause = std::pair<Fault, std::string>;

  int code_of(const Cause& cause) {
    const MutexLock lock(mutex);
    auto found = std::find(all.begin(), all.end(), cause);
    if (found == all.end()) found = all.insert(found, cause);
    return kFirstCause + static_cast<int>(found - all.begin());
  }

  Cause at(int code) {
    const MutexLock lock(mutex);
    if (code >= kFirstCause && code - kFirstCause < std::ssize(all)) return all[code - kFirstCause];
    return {Fault::file, std::generic_category().message(code)};
  }

  Mutex mutex;
  std::vector<Cause> all FEEDBENCH_GUARDED_BY(mutex);
};

// Never destroyed: a loader's threads may outlive main.
Causes& causes() {
  static auto* const known = new Causes;
  return *known;
}

}  // namespace

std::string describe(const Problem& problem) {
  const std::string place = problem.offset ? fmt::format(" at byte {}", *problem.offset) : "";
  return printable(fmt::format("{}{}: {}", problem.path, place, problem.reason));
}

int error_code_of(Fault fault, const std::string& cause) {
  return causes().code_of({fault, cause});
}

int error_code_of(const std::exception& thrown) {
  const bool is_usage = dynamic_cast<const UsageError*>(&thrown) != nullptr;
  return error_code_of(is_usage ? Fault::settings : Fault::store, thrown.what());
}

Fault fault_of(int code) { return code < kFirstCause ? Fault::file : causes().at(code).first; }

std::string errno_text(int code) { return causes().at(code).second; }

void throw_errno(std::string_view path, std::string_view action) {
  const int code = errno;
  const std::string message = fmt::format("{}: cannot {}: {}", path, action, errno_text(code));
  if (fault_of(code) == Fault::settings) throw UsageError(message);
  throw Error(message);
}

}  // namespace feedbench

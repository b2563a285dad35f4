#include "decode/memory_share.h"

#include <fmt/format.h>
#include <pthread.h>

#include <thread>

#include "feedbench/core/clock.h"
#include "feedbench/core/error.h"
#include "feedbench/core/mutex.h"
#include "feedbench/core/text.h"
#include "feedbench/host/machine.h"

namespace feedbench {
namespace {

// A progressive JPEG's coefficients and planes, or a whole image and its planes.
constexpr std::uint64_t kDecodingBytesPerPixel = 7;
// The rest is for the program, the reads and the batches.
constexpr double kShareForDecoding = 0.6;

struct DecodingAllowance {
  const double total = kShareForDecoding * usable_memory_bytes();
  // Images so small fit even if every CPU decodes one.
  const double unmetered = total / std::max(2 * std::thread::hardware_concurrency(), 8U);
  Mutex mutex;
  Condition freed;
  std::uint64_t taken FEEDBENCH_GUARDED_BY(mutex) = 0;
};

// Never destroyed: a loader's threads may outlive main. A forked process starts afresh, since the
// threads that would give their shares back stay in its parent.
DecodingAllowance& decoding_allowance() {
  static DecodingAllowance* allowance = [] {
    pthread_atfork(nullptr, nullptr, [] {
      allowance = new DecodingAllowance{allowance->total, allowance->unmetered};
    });
    return new DecodingAllowance;
  }();
  return *allowance;
}

}  // namespace

MemoryShare::MemoryShare(const ImageHeader& header, bool at_full_size) {
  if (!at_full_size && !header.progressive) return;
  const std::uint64_t bytes = kDecodingBytesPerPixel * header.width * header.height;
  DecodingAllowance& allowance = decoding_allowance();
  if (static_cast<double>(bytes) <= allowance.unmetered) return;
  if (static_cast<double>(bytes) > allowance.total) {
    throw Error(fmt::format("decoding {} x {} takes {}, and the memory limit leaves {}",
                            header.width, header.height, format_bytes(static_cast<double>(bytes)),
                            format_bytes(allowance.total)));
  }
  const MutexLock lock(allowance.mutex);
  while (static_cast<double>(allowance.taken + bytes) > allowance.total)
    allowance.freed.wait(allowance.mutex);
  allowance.taken += bytes_ = bytes;
}

MemoryShare::~MemoryShare() {
  if (bytes_ == 0) return;
  DecodingAllowance& allowance = decoding_allowance();
  const MutexLock lock(allowance.mutex);
  allowance.taken -= bytes_;
  allowance.freed.notify_all();
}

}  // namespace feedbench

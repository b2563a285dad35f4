#include "watch/handover.h"

#include <sys/mman.h>

#include "feedbench/core/arithmetic.h"
#include "feedbench/core/clock.h"

namespace feedbench {
namespace {

constexpr std::size_t kTriedBytes = 8 << 20;
// Passing a descriptor and waking the loop, whatever the batch's size.
constexpr double kFixedMs = 1;

}  // namespace

double handover_ms(double batch_bytes) {
  const double before = cpu_seconds_used();
  void* memory =
      mmap(nullptr, kTriedBytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) return kFixedMs;
  auto* bytes = static_cast<volatile char*>(memory);
  for (std::size_t at = 0; at < kTriedBytes; at += kPageBytes) bytes[at] = 1;
  madvise(memory, kTriedBytes, MADV_DONTNEED);  // Unmaps shared pages, and keeps their bytes.
  for (std::size_t at = 0; at < kTriedBytes; at += kPageBytes) static_cast<void>(+bytes[at]);
  munmap(memory, kTriedBytes);
  return kFixedMs + 1e3 * (cpu_seconds_used() - before) * ratio(batch_bytes, kTriedBytes);
}

}  // namespace feedbench

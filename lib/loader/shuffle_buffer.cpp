#include "loader/shuffle_buffer.h"

#include <algorithm>

#include "feedbench/loader/plan.h"

namespace feedbench {
namespace {

// A batch then draws on about three quarters as many ranges as it has samples.
constexpr std::uint64_t kBytesPerSampleOfBatch = 768 << 10;
constexpr std::uint64_t kLeastMixingBytes = std::uint64_t{48} << 20;
constexpr std::uint64_t kMostMixingBytes = std::uint64_t{1} << 30;
// For streams and large blocks, whose neighbours only the buffer can part.
constexpr std::uint64_t kLeastMixingBytesOfLongRuns = std::uint64_t{256} << 20;
constexpr std::uint64_t kLongRunBytes = 2 << 20;

}  // namespace

std::uint64_t bytes_that_mix(std::span<const Unit> units, std::size_t batch_size) {
  std::uint64_t least = 0;
  for (const Unit& unit : units) {
    if (unit.records == 1) continue;
    least = std::max(least, unit.kind == Unit::Kind::stream || unit.size > kLongRunBytes
                                ? kLeastMixingBytesOfLongRuns
                                : kLeastMixingBytes);
  }
  return least == 0 ? 0 : std::clamp(batch_size * kBytesPerSampleOfBatch, least, kMostMixingBytes);
}

}  // namespace feedbench

#include "loader/sample_cache.h"

#include <fmt/format.h>

#include <cstring>

#include "feedbench/core/text.h"
#include "feedbench/host/machine.h"
#include "loader/entry.h"

namespace feedbench {
namespace {

// For the training itself, whose needs may still grow.
constexpr double kShareLeftFree = 1.0 / 3;
// Other loaders and ranks fill their caches at the same time, so each takes little at once.
constexpr double kShareTakenAtOnce = 1.0 / 256;

}  // namespace

const SampleCache::Kept* SampleCache::find(std::uint32_t unit, std::uint64_t offset) const {
  const MutexLock lock(mutex_);
  const auto found = fetches_.find({unit, offset});
  return found != fetches_.end() ? &found->second : nullptr;
}

bool SampleCache::make_room(std::uint64_t bytes) {
  const MutexLock lock(mutex_);
  const double after = bytes_ + static_cast<double>(bytes);
  if (!is_full_ && after > allowed_bytes_) {
    const double memory = usable_memory_bytes();
    allowed_bytes_ = std::min(bytes_ + spare_memory_bytes() - kShareLeftFree * memory,
                              after + kShareTakenAtOnce * memory);
    is_full_ = after > allowed_bytes_;
  }
  if (!is_full_) bytes_ = after;
  return !is_full_;
}

void SampleCache::add(std::uint32_t unit, std::uint64_t offset, Kept&& kept) {
  const MutexLock lock(mutex_);
  fetches_.try_emplace({unit, offset}, std::move(kept));
}

void SampleCache::keep(std::uint32_t unit, std::uint64_t offset, Bytes bytes) {
  if (bytes.empty() || !make_room(bytes.size())) return;
  auto copy = std::make_shared<Buffer>(bytes.size());
  std::memcpy(copy->data(), bytes.data(), bytes.size());
  add(unit, offset, {.bytes = std::move(copy), .read_bytes = bytes.size()});
}

void SampleCache::keep(std::uint32_t unit, std::uint64_t offset, std::vector<Record>& records,
                       std::uint64_t read_bytes) {
  std::uint64_t bytes = 0;
  for (const Record& record : records) {
    if (record.defect && record.defect->read_error != 0) return;
    bytes += memory_of(record);
  }
  if (!make_room(bytes)) return;
  // A read's buffer has room to spare, and may hold more than its images.
  for (Record& record : records) record.copy_image(record.image);
  add(unit, offset, {.records = records, .read_bytes = read_bytes});
}

std::optional<std::string> SampleCache::take_note() {
  const MutexLock lock(mutex_);
  if (!is_full_ || std::exchange(has_told_, true)) return std::nullopt;
  return fmt::format(
      "the cache stops at {}, to leave a third of the memory free; the rest of the data is read in "
      "every epoch",
      format_bytes(bytes_));
}

}  // namespace feedbench

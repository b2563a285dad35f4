#include "store/block_cache.h"

#include <algorithm>

#include "feedbench/core/arithmetic.h"

namespace feedbench {
namespace {

constexpr std::uint64_t kBlockBytes = 16 << 10;
constexpr std::uint64_t kLargestCachedRead = 1 << 20;
constexpr std::size_t kMostBlocks = (128 << 20) / kBlockBytes;

}  // namespace

bool BlockCache::copy_if_held(Read& read) {
  const std::uint64_t end = read.offset + read.size.value_or(0);
  read.buffer->resize(end - read.offset);
  const MutexLock lock(mutex_);
  std::uint64_t at = read.offset;
  for (bool goes_on = true; goes_on && at < end;) {
    const auto block = blocks_.find({read.path, at / kBlockBytes});
    if (block == blocks_.end()) return false;
    const std::string& bytes = block->second;
    at += bytes.copy(reinterpret_cast<char*>(read.buffer->data()) + (at - read.offset), end - at,
                     std::min<std::size_t>(at % kBlockBytes, bytes.size()));
    goes_on = bytes.size() == kBlockBytes;
  }
  read.buffer->resize(at - read.offset);
  read.error = 0;
  read.started = read.opened = read.finished = Clock::now();
  return true;
}

// A block that is not full, even an empty one, marks the end of the file.
void BlockCache::hold(const Read& read) {
  const std::string_view bytes = as_text(read.buffer->bytes());
  const MutexLock lock(mutex_);
  for (std::uint64_t at = 0; at < read.size && at <= bytes.size(); at += kBlockBytes) {
    const Place place{read.path, (read.offset + at) / kBlockBytes};
    if (blocks_.emplace(place, bytes.substr(at, kBlockBytes)).second) by_age_.push_back(place);
  }
  for (; by_age_.size() > kMostBlocks; by_age_.pop_front()) blocks_.erase(by_age_.front());
}

void BlockCache::read(const Store& store, Read& read) {
  if (!is_open_ || !read.size || *read.size > kLargestCachedRead) return store.read(read);
  if (copy_if_held(read)) return;
  Buffer blocks;
  const std::uint64_t first = read.offset / kBlockBytes * kBlockBytes;
  Read wide{.path = read.path,
            .offset = first,
            .size = divide_up(read.offset + *read.size - first, kBlockBytes) * kBlockBytes,
            .buffer = &blocks};
  store.read(wide);
  if (wide.error == 0) hold(wide);
  if (wide.error == 0 && copy_if_held(read)) return;
  read.buffer->resize(0);
  read.error = wide.error;
  if (wide.error == 0) store.read(read);  // Other threads' blocks have pushed these out.
}

void BlockCache::close() {
  is_open_ = false;
  const MutexLock lock(mutex_);
  blocks_.clear();
  by_age_.clear();
}

}  // namespace feedbench

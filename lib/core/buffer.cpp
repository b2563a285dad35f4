#include "feedbench/core/buffer.h"

#include <sys/mman.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <new>
#include <vector>

#include "feedbench/core/arithmetic.h"
#include "feedbench/core/mutex.h"

namespace feedbench {
namespace {

// From here up memory is mapped, so that freeing it really returns it.
constexpr std::size_t kMappedBytes = std::size_t{512} << 10;

using Block = std::span<std::uint8_t>;

Block allocate_block(std::size_t capacity) {
  void* memory = nullptr;
  if (capacity < kMappedBytes) {
    memory = std::aligned_alloc(kPageBytes, capacity);
  } else {
    memory = mmap(nullptr, capacity, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED) throw std::bad_alloc();
    madvise(memory, capacity, MADV_HUGEPAGE);
  }
  if (memory == nullptr) throw std::bad_alloc();
  return {static_cast<std::uint8_t*>(memory), capacity};
}

void free_block(Block block) {
  if (block.size() < kMappedBytes) {
    std::free(block.data());
  } else {
    munmap(block.data(), block.size());
  }
}

}  // namespace

// A pool's idle memory. Fresh pages cost more than the read that fills them, so files of mixed
// sizes must find their like here.
class Buffer::FreeList {
 public:
  FreeList(std::size_t max_bytes, std::function<void(void*)> before_freeing)
      : max_bytes_(max_bytes), before_freeing_(std::move(before_freeing)) {}
  ~FreeList() {
    for (const Block block : idle_) give_back(block);
  }

  Block take(std::size_t size) {
    const std::size_t needed = size + kSlack;
    {
      const MutexLock lock(mutex_);
      // The latest is the likeliest to be in the CPU's cache.
      const auto fit = std::find_if(idle_.rbegin(), idle_.rend(), [&](const Block& block) {
        return block.size() >= needed && block.size() <= 2 * needed + kPageBytes;
      });
      if (fit != idle_.rend()) {
        const Block block = *fit;
        idle_.erase(std::next(fit).base());
        bytes_ -= block.size();
        return block;
      }
    }
    return allocate_block(capacity_for(size));
  }

  void put(Block block) {
    if (block.size() > max_bytes_) return give_back(block);
    std::vector<Block> evicted;
    {
      const MutexLock lock(mutex_);
      idle_.push_back(block);
      for (bytes_ += block.size(); bytes_ > max_bytes_; idle_.pop_front()) {
        bytes_ -= idle_.front().size();
        evicted.push_back(idle_.front());
      }
    }
    for (const Block one : evicted) give_back(one);
  }

 private:
  void give_back(Block block) const {
    if (before_freeing_) before_freeing_(block.data());
    free_block(block);
  }

  const std::size_t max_bytes_;
  const std::function<void(void*)> before_freeing_;
  Mutex mutex_;
  std::deque<Block> idle_ FEEDBENCH_GUARDED_BY(mutex_);
  std::size_t bytes_ FEEDBENCH_GUARDED_BY(mutex_) = 0;
};

// With an eighth to spare, so that the next file of about this size fits too.
std::size_t Buffer::capacity_for(std::size_t size) {
  const std::size_t needed = size + kSlack;
  return round_up_to_pages(needed + needed / 8);
}

Buffer::~Buffer() { release(); }

void Buffer::release() {
  if (data_ == nullptr) return;
  return free_list_ ? free_list_->put({data_, capacity_}) : free_block({data_, capacity_});
}

void Buffer::resize(std::size_t size) {
  if (size > 0 && size + kSlack > capacity_) {
    const Block grown = free_list_ ? free_list_->take(size) : allocate_block(capacity_for(size));
    if (size_ > 0) std::memcpy(grown.data(), data_, size_);
    release();
    data_ = grown.data();
    capacity_ = grown.size();
  }
  size_ = size;
}

BufferPool::BufferPool(std::size_t max_idle_bytes) : BufferPool(max_idle_bytes, nullptr) {}

BufferPool::BufferPool(std::size_t max_idle_bytes, std::function<void(void*)> before_freeing)
    : free_list_(std::make_shared<Buffer::FreeList>(max_idle_bytes, std::move(before_freeing))) {}

std::shared_ptr<Buffer> BufferPool::acquire() {
  auto buffer = std::make_shared<Buffer>();
  buffer->free_list_ = free_list_;
  return buffer;
}

}  // namespace feedbench

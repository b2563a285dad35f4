#include "probe/aio_engine.h"

#include <linux/aio_abi.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "feedbench/core/error.h"

namespace feedbench {
namespace {

class AioEngine final : public Engine {
 public:
  AioEngine(int depth, bool writes) : writes_(writes), events_(static_cast<std::size_t>(depth)) {
    if (syscall(SYS_io_setup, depth, &context_) != 0) throw Error(errno_text(errno));
  }
  AioEngine(const AioEngine&) = delete;
  AioEngine& operator=(const AioEngine&) = delete;
  ~AioEngine() override { syscall(SYS_io_destroy, context_); }

  void submit(Read& read) override {
    read.buffer->resize(read.size.value_or(0));
    read.started = read.opened = Clock::now();
    iocb block{};
    block.aio_data = reinterpret_cast<std::uintptr_t>(&read);
    block.aio_lio_opcode = writes_ ? IOCB_CMD_PWRITE : IOCB_CMD_PREAD;
    block.aio_fildes = static_cast<std::uint32_t>(read.fd);
    block.aio_buf = reinterpret_cast<std::uintptr_t>(read.buffer->data());
    block.aio_nbytes = read.buffer->size();
    block.aio_offset = static_cast<std::int64_t>(read.offset);
    queued_.push_back(block);
  }

  void wait(std::vector<Read*>& finished, Duration timeout) override {
    std::vector<iocb*> blocks(queued_.size());
    std::ranges::transform(queued_, blocks.begin(), [](iocb& block) { return &block; });
    for (std::size_t sent = 0; sent < blocks.size();)
      sent += checked(syscall(SYS_io_submit, context_, blocks.size() - sent, &blocks[sent]));
    queued_.clear();
    timespec limit{timeout.count() / 1'000'000'000, timeout.count() % 1'000'000'000};
    const std::size_t count =
        checked(syscall(SYS_io_getevents, context_, 1, events_.size(), events_.data(), &limit));
    const Instant now = Clock::now();
    for (const io_event& event : std::span(events_).first(count)) {
      Read& read = *reinterpret_cast<Read*>(event.data);  // NOLINT(performance-no-int-to-ptr)
      read.error = static_cast<int>(std::max<std::int64_t>(-event.res, 0));
      read.buffer->resize(static_cast<std::size_t>(std::max<std::int64_t>(event.res, 0)));
      read.finished = now;
      finished.push_back(&read);
    }
  }

 private:
  static std::size_t checked(long result) {
    if (result < 0 && errno != EINTR) throw Error("libaio: " + errno_text(errno));
    return static_cast<std::size_t>(std::max(result, 0L));
  }

  bool writes_;
  aio_context_t context_ = 0;
  std::vector<iocb> queued_;
  std::vector<io_event> events_;
};

}  // namespace

std::unique_ptr<Engine> make_aio_engine(int depth, bool writes) {
  return std::make_unique<AioEngine>(depth, writes);
}

}  // namespace feedbench

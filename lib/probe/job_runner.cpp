#include "probe/job_runner.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <numeric>
#include <utility>

#include "feedbench/core/parallel.h"
#include "feedbench/core/random.h"
#include "probe/aio_engine.h"

namespace feedbench {
namespace {

constexpr int kMaxDepth = 256;
// Storage that fills a thread may be an array, which takes more reads at once than one disk.
constexpr int kMaxDepthOfThreads = 1024;
// A thread that does not bring this much more has no CPU of its own.
constexpr double kGainOfThreads = 1.15;

// Visits every block of the files once before any comes again, so that buffered reads stay cold.
class BlockWalk {
 public:
  BlockWalk(const ProbeFiles& files, std::uint64_t block, bool sequential, std::uint64_t seed)
      : files_(files), block_(block) {
    for (const auto& file : files.large())
      ends_.push_back(blocks_ += std::max<std::uint64_t>(file.size / block, 1));
    if (sequential) return;
    // Strides near the golden section keep successive reads far apart, so none are merged.
    stride_ = static_cast<std::uint64_t>(static_cast<double>(blocks_) * 0.618) + 1;
    while (std::gcd(stride_, blocks_) != 1) ++stride_;
    at_ = Random(seed).below(blocks_);
  }

  bool operator()(Read& read) {
    if (!files_.direct() && visited_++ % blocks_ == 0) files_.evict_large();
    const auto index =
        static_cast<std::size_t>(std::upper_bound(ends_.begin(), ends_.end(), at_) - ends_.begin());
    const ProbeFiles::Large& file = files_.large()[index];
    if (read.fd != file.file.get()) read.path = file.path;
    read.fd = file.file.get();
    read.offset = (at_ - (index == 0 ? 0 : ends_[index - 1])) * block_;
    read.size = std::min(block_, file.size / ProbeJob::kSmallBlock * ProbeJob::kSmallBlock);
    at_ = (at_ + stride_) % blocks_;
    return true;
  }

 private:
  const ProbeFiles& files_;
  std::uint64_t block_;
  std::vector<std::uint64_t> ends_;
  std::uint64_t blocks_ = 0;
  std::uint64_t stride_ = 1;
  std::uint64_t at_ = 0;
  std::uint64_t visited_ = 0;
};

void prepare_to_write(Read& read, Random& random) {
  Buffer& buffer = *read.buffer;
  const bool is_new = buffer.size() != read.size;
  buffer.resize(read.size.value_or(0));
  const std::span bytes(buffer.data(), buffer.size());
  is_new ? random.fill(bytes) : random.renew_pages(bytes);
}

void write_blocking(Read& read) {
  read.started = Clock::now();
  const ssize_t written =
      pwrite(read.fd, read.buffer->data(), read.buffer->size(), static_cast<off_t>(read.offset));
  read.error = written < 0 ? errno : written < std::ssize(read.buffer->bytes()) ? ENOSPC : 0;
  read.finished = Clock::now();
}

}  // namespace

JobRunner::JobRunner(const ProbeFiles& files, const std::string& engine, Team& team)
    : files_(files), team_(team), most_threads_(default_threads()) {
  const bool asks_for_aio = engine == kAioEngine;
  by_path_ =
      choose_engine(asks_for_aio ? name_of(EngineKind::automatic) : engine, kMaxDepthOfThreads);
  if (by_path_.blocking)
    throw UsageError("probing needs several reads in flight: use the uring, libaio or asio engine");
  std::string why_no_aio = "the mount refuses O_DIRECT";
  try {
    has_aio_ = files.direct() && make_aio_engine(by_path_.depth, false);
  } catch (const Error& error) {
    why_no_aio = error.what();
  }
  if (asks_for_aio && !has_aio_)
    throw UsageError("libaio is not available here (" + why_no_aio + "): use the asio engine");
  // Threads cost several times the CPU time, and so would be taken for the mount's ceiling.
  reads_by_aio_ =
      has_aio_ &&
      (asks_for_aio || (by_path_.name == name_of(EngineKind::asio) && engine != by_path_.name));
}

std::string JobRunner::engine() const { return reads_by_aio_ ? kAioEngine : by_path_.name; }

int JobRunner::useful_depth() const { return threads_ > 1 ? kMaxDepthOfThreads : kMaxDepth; }

Throughput JobRunner::run_by_path(Traffic traffic) {
  traffic.depth = std::min(traffic.depth, by_path_.depth);
  traffic.threads = std::min(threads_, traffic.depth);
  return run_on_team(team_, by_path_.name, traffic);
}

Throughput JobRunner::run(const ProbeJob& job, const Manner& manner) {
  const ProbeFiles& files = manner.files != nullptr ? *manner.files : files_;
  Traffic traffic{job.depth, job.seconds, manner.intervals, manner.settle,
                  BlockWalk(files, job.block_bytes, job.pattern == Pattern::sequential, ++walks_)};
  if (job.direction != Direction::read) return write(job, std::move(traffic));
  if (manner.small_pages) {
    traffic.next = [walk = traffic.next](Read& read) {
      walk(read);
      if (read.buffer->capacity() > 0) return true;
      read.buffer->resize(read.size.value_or(0));
      madvise(read.buffer->data(), read.buffer->capacity(), MADV_NOHUGEPAGE);
      return true;
    };
  }
  if (reads_by_aio_ && files.direct())
    traffic.make_engine = [](int depth) { return make_aio_engine(depth, false); };
  return run_by_path(std::move(traffic));
}

// Over the probe's own file, since a file system lets only one write at a time lengthen one.
Throughput JobRunner::write(const ProbeJob& job, Traffic traffic) {
  const Descriptor file = files_.open_to_write(job.direction == Direction::fsync ? 0
                                               : files_.direct()                 ? O_DIRECT
                                                                                 : O_DSYNC);
  Random random(static_cast<std::uint64_t>(Clock::now().time_since_epoch().count()));
  traffic.next = [&, walk = traffic.next](Read& read) {
    walk(read);
    read.fd = file.get();
    prepare_to_write(read, random);
    return true;
  };
  if (job.direction == Direction::fsync) return time_fsyncs(std::move(traffic));
  traffic.make_engine = [this](int depth) {
    return has_aio_ ? make_aio_engine(depth, true) : make_thread_pool_engine(depth, write_blocking);
  };
  return run_by_path(std::move(traffic));
}

Throughput JobRunner::time_fsyncs(Traffic traffic) {
  traffic.depth = 1;
  traffic.make_engine = [](int depth) {
    return make_thread_pool_engine(depth, [](Read& read) {
      write_blocking(read);
      read.started = Clock::now();
      if (read.error == 0 && fsync(read.fd) != 0) read.error = errno;
      read.finished = Clock::now();
    });
  };
  return run_by_path(std::move(traffic));
}

Throughput JobRunner::run_with_enough_threads(const ProbeJob& job) {
  Throughput best = run(job);
  while (true) {
    const bool is_full = team_.any(best.cpu_share > kFullCpuShare);
    const int wanted = std::min({2 * threads_, most_threads_, job.depth});
    if (!is_full || team_.any(wanted <= threads_)) return best;
    const int before = std::exchange(threads_, wanted);
    Throughput more = run(job);
    if (more.operations_per_s < kGainOfThreads * best.operations_per_s) {
      most_threads_ = threads_ = before;
      return best;
    }
    best = std::move(more);
  }
}

}  // namespace feedbench

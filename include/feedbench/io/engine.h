#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "feedbench/core/buffer.h"
#include "feedbench/core/clock.h"
#include "feedbench/core/limits.h"
#include "feedbench/core/names.h"

namespace feedbench {

/// What was sent to an object store.
struct RequestCounts {
  std::uint64_t requests = 0;
  std::uint64_t retries = 0;   ///< Those of them that followed a failed one,
  std::uint64_t refusals = 0;  ///< and those that it answered with 429 or 503.

  RequestCounts& operator+=(const RequestCounts& more) {
    requests += more.requests, retries += more.retries, refusals += more.refusals;
    return *this;
  }
};

/// One open, read and close. The caller owns it, and leaves it alone while an engine has it.
struct Read {
  std::string path;
  int fd = -1;  ///< If set, this descriptor is read instead of `path`, and stays open.
  std::uint64_t offset = 0;
  std::optional<std::uint64_t> size;  ///< Unset: the whole file. 0: only open and close.
  std::uint64_t max_bytes = Limits().max_record_bytes;  ///< A larger whole file fails with EFBIG.
  Buffer* buffer = nullptr;  ///< Resized to what was read: less than `size` if the file ends first.
  void* context = nullptr;   ///< The caller's own.

  // Set by the engine.
  int error = 0;  ///< For `errno_text`. ESPIPE: not a regular file.
  Instant started;
  Instant opened;  ///< From an object store: when the first byte of the reply came.
  Instant finished;
  RequestCounts sent;
};

/// Fetches bytes. One thread uses an engine at a time. Its destructor waits for reads that have
/// begun.
class Engine {
 public:
  virtual ~Engine() = default;

  /// Queues `read`, which starts no later than the next `wait`. Reads beyond the depth wait their
  /// turn.
  virtual void submit(Read& read) = 0;

  /// Appends finished reads to `finished`, in any order. Returns once there is one, or after about
  /// `timeout`. A failed read is finished too; only a broken engine throws.
  virtual void wait(std::vector<Read*>& finished, Duration timeout) = 0;

  /// The reads in flight that it has settled on, if it finds that number itself; else 0.
  virtual int found_depth() const { return 0; }

  /// If all its reads pass through one thread of its own, that thread's CPU time so far.
  virtual Duration helper_thread_time() const { return {}; }
};

using EngineFactory = std::function<std::unique_ptr<Engine>(int depth)>;

enum class EngineKind : std::uint8_t { automatic, uring, asio, sync, curl };
template <>
struct NamesOf<EngineKind> {
  static constexpr std::array kNames = {"auto", "uring", "asio", "sync", "curl"};
};

/// The engine that will really run.
struct EngineChoice {
  std::string name;  ///< "uring", "asio", "sync" or "curl".
  int depth = 1;     ///< As asked, or lower if descriptors would run out.
  std::string note;  ///< Why this differs from what was asked; empty if it does not.
  /// It reads on the calling thread, one read at a time. A Loader then has each decode thread read
  /// for itself.
  bool blocking = false;
  /// `depth` is only the most: an engine that can, keeps as many reads in flight as help.
  bool finds_depth = false;
  /// So many may run side by side, each on a thread of its own and with a part of the depth.
  int most_engines = 1;
};

/// Resolves "auto", "uring", "asio" or "sync". Only "auto" falls back; otherwise an engine that
/// cannot run here is a UsageError.
EngineChoice choose_engine(const std::string& name, int depth);

std::unique_ptr<Engine> make_engine(const EngineChoice& choice);

/// Does `read` on the calling thread. Any thread may call it.
void read_blocking(Read& read);

/// An engine that calls `read` on a pool of up to `depth` threads.
std::unique_ptr<Engine> make_thread_pool_engine(int depth, std::function<void(Read&)> read);

}  // namespace feedbench

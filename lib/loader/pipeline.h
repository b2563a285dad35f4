#pragma once

#include <thread>

#include "feedbench/core/mutex.h"
#include "loader/clip_queue.h"
#include "loader/field_selection.h"
#include "loader/group_policy.h"
#include "loader/pending_batches.h"
#include "loader/pinning.h"
#include "loader/read_window.h"
#include "loader/record_queue.h"
#include "loader/sharing.h"
#include "loader/stream_queue.h"
#include "loader/thread_stats.h"
#include "loader/wakeups.h"

namespace feedbench {

/// What a Loader keeps from epoch to epoch.
struct LoaderParts {
  std::shared_ptr<const Reader> reader;
  std::shared_ptr<const Store> store;
  LoaderOptions options;
  EngineChoice engine;
  std::vector<std::unique_ptr<Decoder>> decoders;
  SlotSize slot;
  BufferPool read_buffers;
  BufferPool tensors;
  std::optional<GroupPolicy> grouping;
  std::vector<std::unique_ptr<GroupDecoder>> players;  ///< Empty unless frames are decoded.
  int fetchers;
  std::uint64_t parsed_ahead_bytes;
  // Null unless the options ask for them.
  std::unique_ptr<FieldSelection> fields;
  std::unique_ptr<SampleCache> cache;
  std::shared_ptr<Pinning> pinning;
};

/// One epoch's threads: fetchers that drive an engine each, and workers that unpack and decode.
/// They take the plan through a ReadWindow, a RecordQueue and a PendingBatches, all under one
/// mutex, and there do no more than move pointers. A stream's records also wait in a StreamQueue,
/// and a group's samples in a ClipQueue.
class Pipeline {
 public:
  /// It counts on from `stats`.
  Pipeline(LoaderParts& parts, Plan plan, Stats stats);
  ~Pipeline();

  /// The next pending batch; null at the end; unset if neither came before `deadline`. Rethrows
  /// what failed on another thread.
  std::optional<std::unique_ptr<PendingBatch>> next_batch(Instant deadline);

  /// The unit that holds everything up, once for each read that has taken longer than `patience`.
  std::optional<std::uint32_t> take_stalled_unit(Duration patience);

  /// Tells the threads to end, without waiting for them.
  void stop();

  Stats stats();
  /// For the consumer: calls `update` with its part of the Stats.
  template <class Update>
  void count(const Update& update) {
    thread_stats_.back().write(update);
  }
  void note_consumer_wait(Instant begin, Instant end);

 private:
  // What a worker keeps to itself.
  struct Worker {
    int number;
    ThreadStats& thread_stats;
    Sleeper& sleeper;
    JobsPerTurn unpacking;
    JobsPerTurn decoding;
    std::vector<Fetch*> fetches;
    Entries entries;
    // Things to do once the mutex is let go.
    std::vector<std::unique_ptr<Fetch>> to_free;
    Duration lock_wait{};
  };

  void spawn(std::function<void()> body);
  void run_fetcher(int fetcher);
  void run_worker(int number);

  // These need no mutex.
  void note(Stats& stats, Stage stage, int thread, Instant begin, Instant end) const;
  void note(Worker& worker, Stage stage, Instant begin, Instant end) const;

  void drop_outside_slice(Entries& records, std::size_t place) const;
  std::optional<Unit> wanted_part(const Fetch& fetch) const;
  void prepare_read(Fetch& fetch);
  void end_read(Fetch& fetch) const;
  void count_read(Fetch& fetch, int thread, Stats& stats) const;
  bool caches_bytes_of(const Fetch& fetch) const {
    return parts_.cache && (fetch.kind == Unit::Kind::stream || parts_.grouping);
  }
  void unpack_fetch(Worker& worker, Fetch& fetch);
  void fill_slot(Worker& worker, Entry& entry, PendingBatch& pending, std::size_t slot,
                 Instant& clock);

  void sequence(Worker& worker) FEEDBENCH_REQUIRES(mutex_);
  bool wants_records(const Worker& worker) const FEEDBENCH_REQUIRES(mutex_);
  bool advance_stream() FEEDBENCH_REQUIRES(mutex_);
  bool open_stream() FEEDBENCH_REQUIRES(mutex_);
  bool needs_front_parsed(const Worker& worker) FEEDBENCH_REQUIRES(mutex_);
  OpenStream* stream_to_parse_ahead(const Worker& worker) FEEDBENCH_REQUIRES(mutex_);
  bool can_fetch_here() const FEEDBENCH_REQUIRES(mutex_);
  void on_fetched(Fetch& fetch) FEEDBENCH_REQUIRES(mutex_);
  void ask_for_refill() FEEDBENCH_REQUIRES(mutex_);
  bool no_more_claims() const FEEDBENCH_REQUIRES(mutex_) {
    return input_ended_ && records_.size() == 0;
  }
  void wake_worker(std::size_t jobs = 1) FEEDBENCH_REQUIRES(mutex_);
  void wake_consumer() FEEDBENCH_REQUIRES(mutex_);
  void claim_for_clips(Worker& worker) FEEDBENCH_REQUIRES(mutex_);

  // These let go of the mutex while they work or wait.
  template <class Work>
  void unlocked(Worker& worker, const Work& work) FEEDBENCH_REQUIRES(mutex_) {
    Instant done;
    wakeups_.unlocked(mutex_, [&] {
      worker.to_free.clear();
      worker.thread_stats.write([&](Stats& stats) { stats.lock_wait = worker.lock_wait; });
      work();
      done = Clock::now();
    });
    worker.lock_wait += Clock::now() - done;
  }
  void parse_stream(Worker& worker, OpenStream& stream) FEEDBENCH_REQUIRES(mutex_);
  void decode(Worker& worker) FEEDBENCH_REQUIRES(mutex_);
  void visit_group(Worker& worker) FEEDBENCH_REQUIRES(mutex_);
  void decode_clip(Worker& worker, GroupDecoder& player, ClipQueue::Clip& clip)
      FEEDBENCH_REQUIRES(mutex_);
  void unpack(Worker& worker) FEEDBENCH_REQUIRES(mutex_);
  void fetch_here(Worker& worker, Lane* lane = nullptr) FEEDBENCH_REQUIRES(mutex_);
  void idle(Worker& worker) FEEDBENCH_REQUIRES(mutex_);
  void sleep(Worker& worker, Role role, Stage stage, Instant deadline = Instant::max())
      FEEDBENCH_REQUIRES(mutex_);
  std::unique_ptr<Fetch> take_chunk(OpenStream& stream) FEEDBENCH_REQUIRES(mutex_);

  LoaderParts& parts_;
  const Reader& reader_;
  const LoaderOptions& options_;
  Plan plan_;  // Constant once the threads run.
  const bool workers_fetch_;
  const std::size_t most_batches_;
  // The workers', the fetchers' and the consumer's.
  std::vector<ThreadStats> thread_stats_;
  std::vector<Sleeper> sleepers_;
  std::vector<Worker> workers_;
  std::unique_ptr<PendingBatch> blank_batch_;  // The consumer's.

  alignas(64) Mutex mutex_;
  int starved_workers_ FEEDBENCH_GUARDED_BY(mutex_) = 0;
  bool input_ended_ FEEDBENCH_GUARDED_BY(mutex_) = false;
  bool stopping_ FEEDBENCH_GUARDED_BY(mutex_) = false;
  Wakeups wakeups_ FEEDBENCH_GUARDED_BY(mutex_);
  RecordQueue records_ FEEDBENCH_GUARDED_BY(mutex_);
  ReadWindow window_ FEEDBENCH_GUARDED_BY(mutex_);
  PendingBatches pending_ FEEDBENCH_GUARDED_BY(mutex_);
  ClipQueue clips_ FEEDBENCH_GUARDED_BY(mutex_);
  Queue<Fetch*> to_unpack_ FEEDBENCH_GUARDED_BY(mutex_);
  std::ptrdiff_t large_fetches_ FEEDBENCH_GUARDED_BY(mutex_) = 0;  // Among those.
  StreamQueue streams_ FEEDBENCH_GUARDED_BY(mutex_);
  std::exception_ptr failure_ FEEDBENCH_GUARDED_BY(mutex_);
  Instant reported_stall_ FEEDBENCH_GUARDED_BY(mutex_);

  std::vector<std::jthread> threads_;
};

}  // namespace feedbench

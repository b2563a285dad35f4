#pragma once

#include <thread>

#include "feedbench/core/mutex.h"
#include "loader/clip_queue.h"
#include "loader/draft_queue.h"
#include "loader/read_window.h"
#include "loader/record_queue.h"
#include "loader/stream_parser.h"
#include "loader/video_policy.h"

namespace feedbench {

/// What a Loader keeps from epoch to epoch.
struct LoaderParts {
  std::shared_ptr<const Reader> reader;
  std::shared_ptr<const Store> store;
  LoaderOptions options;
  EngineChoice engine;
  std::vector<std::unique_ptr<Decoder>> decoders;
  std::size_t image_bytes;
  BufferPool read_buffers;
  BufferPool tensors;
  std::optional<VideoPolicy> video;
  std::vector<std::unique_ptr<FramePlayer>> players;  ///< Empty unless frames are decoded.
};

/// One epoch's threads: a fetcher that drives the engine, and workers that unpack and decode. They
/// take the plan through a ReadWindow, a RecordQueue and a DraftQueue, all under one mutex, and do
/// every slow thing outside it. A video's frames then wait in a ClipQueue.
class Pipeline {
 public:
  /// It counts on from `stats`.
  Pipeline(LoaderParts& parts, Plan plan, Stats stats);
  ~Pipeline();

  /// The next draft; null at the end; unset if neither came before `deadline`. Rethrows what failed
  /// on another thread.
  std::optional<std::unique_ptr<Draft>> next_draft(Instant deadline);

  /// The unit that holds everything up, once for each read that has taken longer than `patience`.
  std::optional<std::uint32_t> take_stalled_unit(Duration patience);

  /// Tells the threads to end, without waiting for them.
  void stop();

  /// Calls `use` with the Stats, under the mutex.
  template <class Use>
  auto with_stats(const Use& use) {
    const MutexLock lock(mutex_);
    return use(stats_);
  }

  void note_consumer_wait(Instant begin, Instant end);

 private:
  struct OpenStream {
    std::uint32_t unit = 0;
    std::size_t place = 0;
    std::unique_ptr<StreamParser> parser;
    std::optional<int> worker;  // Who is parsing it now.
    Duration waited{};
  };

  void spawn(std::function<void()> body);
  void run_fetcher();
  void run_worker(int worker);

  void sequence() FEEDBENCH_REQUIRES(mutex_);
  void open_stream(const Piece& first) FEEDBENCH_REQUIRES(mutex_);
  bool can_parse_stream() const FEEDBENCH_REQUIRES(mutex_);
  bool can_fetch_here() const FEEDBENCH_REQUIRES(mutex_);
  void on_fetched(Piece& piece, int thread) FEEDBENCH_REQUIRES(mutex_);
  std::unique_ptr<Piece> pop_piece() FEEDBENCH_REQUIRES(mutex_);
  void note(Stage stage, int thread, Instant begin, Instant end) FEEDBENCH_REQUIRES(mutex_);
  bool no_more_claims() const FEEDBENCH_REQUIRES(mutex_) {
    return input_ended_ && records_.size() == 0;
  }
  void wake_consumer() FEEDBENCH_REQUIRES(mutex_);
  void note_decoding(int worker, Instant begin, Instant end, Duration resizing)
      FEEDBENCH_REQUIRES(mutex_);
  void claim_for_clips() FEEDBENCH_REQUIRES(mutex_);
  /// Without the mutex. Returns the time that went to resizing.
  Duration fill_slot(int worker, RecordQueue::Entry& entry, Draft& draft, std::size_t slot);

  // These let go of the mutex while they work or wait.
  void parse_stream(int worker) FEEDBENCH_REQUIRES(mutex_);
  void decode(int worker) FEEDBENCH_REQUIRES(mutex_);
  void visit_group(int worker) FEEDBENCH_REQUIRES(mutex_);
  void decode_clip(int worker, FramePlayer& player, ClipQueue::Clip& clip)
      FEEDBENCH_REQUIRES(mutex_);
  void unpack(int worker, Piece& piece) FEEDBENCH_REQUIRES(mutex_);
  void fetch_here(int worker) FEEDBENCH_REQUIRES(mutex_);
  void idle(int worker) FEEDBENCH_REQUIRES(mutex_);
  std::unique_ptr<Piece> take_chunk() FEEDBENCH_REQUIRES(mutex_);

  LoaderParts& parts_;
  const Reader& reader_;
  const LoaderOptions& options_;
  Plan plan_;  // Constant once the threads run.
  const bool workers_fetch_;
  const std::size_t most_drafts_;

  Mutex mutex_;
  Condition fetcher_wake_;
  Condition worker_wake_;
  Condition chunk_wake_;
  Condition consumer_wake_;
  Stats stats_ FEEDBENCH_GUARDED_BY(mutex_);
  RecordQueue records_ FEEDBENCH_GUARDED_BY(mutex_);
  ReadWindow window_ FEEDBENCH_GUARDED_BY(mutex_);
  DraftQueue drafts_ FEEDBENCH_GUARDED_BY(mutex_);
  ClipQueue clips_ FEEDBENCH_GUARDED_BY(mutex_);
  std::deque<Piece*> to_unpack_ FEEDBENCH_GUARDED_BY(mutex_);
  std::optional<OpenStream> stream_ FEEDBENCH_GUARDED_BY(mutex_);
  int starved_workers_ FEEDBENCH_GUARDED_BY(mutex_) = 0;
  bool input_ended_ FEEDBENCH_GUARDED_BY(mutex_) = false;
  bool stopping_ FEEDBENCH_GUARDED_BY(mutex_) = false;
  std::exception_ptr failure_ FEEDBENCH_GUARDED_BY(mutex_);
  Instant reported_stall_ FEEDBENCH_GUARDED_BY(mutex_);

  std::vector<std::jthread> threads_;
};

}  // namespace feedbench

#pragma once

#include <deque>

#include "feedbench/loader/loader.h"
#include "loader/entry.h"
#include "loader/queue.h"
#include "loader/sample_cache.h"

namespace feedbench {

/// One read's worth of the plan: a unit, or a chunk of a stream.
struct Fetch {
  enum class State : std::uint8_t { fetching, fetched, unpacked };

  /// Whether inflating it would take longer than decoding an image.
  bool is_large() const { return size >= 8 << 20; }

  std::span<Read> reads() { return several.empty() ? std::span(&read, 1) : several; }
  bool needs_read() const { return kind != Unit::Kind::supplied && kept == nullptr; }

  std::uint32_t unit = 0;
  std::uint32_t least_records = 1;
  std::uint32_t run = 1;  ///< The fetches that it stands for, after `join_runs`.
  Unit::Kind kind = Unit::Kind::file;
  State state = State::fetching;
  std::size_t place = 0;  ///< Of its unit in the plan.
  std::uint64_t offset = 0;
  std::uint64_t size = 0;  ///< Of a whole file, once it is fetched.
  Instant awaited_since;   ///< When it was issued, or later came to the front.
  Entries records;
  Read read;
  std::shared_ptr<Buffer> buffer;
  Bytes bytes;
  const SampleCache::Kept* kept = nullptr;
  bool is_part = false;  ///< Only some of its range is read: see Reader::find_part.
  /// Those of Reader::reads_of, in place of `read`, which at their end is a copy of the first.
  std::vector<Read> several;
  std::vector<std::shared_ptr<Buffer>> later_buffers;  ///< Of all but the first of them.
  std::size_t reads_in_flight = 0;
};

/// Of each run of neighbours among these unpacked fetches, leaves only the first, with the records
/// and sizes of all. The window then need not touch the others.
void join_runs(std::vector<Fetch*>& fetches);

/// Of a read that failed.
std::string why_unread(const Read& read);

/// The fetches of one stream unit.
struct Lane {
  bool has_ended() const { return !has_more && chunks.empty(); }
  /// Whether taking its next chunk, or learning that there is none, needs no waiting.
  bool is_ready() const {
    return chunks.empty() ? !has_more : chunks.front()->state != Fetch::State::fetching;
  }

  std::uint32_t unit = 0;
  std::size_t place = 0;
  std::uint64_t issued_bytes = 0;
  bool has_more = true;  ///< To issue.
  Queue<std::unique_ptr<Fetch>> chunks;
};

/// The fetches that are under way or wait their turn, in plan order and bounded in number and
/// in bytes. A stream that is open may have a few chunks beyond that. Not thread-safe.
class ReadWindow {
 public:
  ReadWindow(const Reader& reader, const Plan& plan, const LoaderOptions& options,
             std::size_t depth, Instant started);

  /// Whether the plan has more, and there is room for it. It may still not be due.
  bool has_room() const { return in_flight_ < depth_ && wants_more(1); }
  /// Whether so much is free that a sleeping fetcher should wake.
  bool wants_refill() const { return wants_more(0.75); }
  Instant next_due() const;
  bool can_issue() const {
    return has_room() &&
           (plan_.tick == Duration::zero() || unfinished_lanes_ > 0 || next_due() <= Clock::now());
  }

  /// Makes `blank` the next fetch, of `lane` if that is given. Its Read is still to be filled in.
  Fetch& issue(std::unique_ptr<Fetch> blank, Instant now, Lane* lane = nullptr);
  /// `awaited` says that a decode thread had run dry: the window then grows, up to the options'
  /// limit.
  void mark_fetched(Fetch& fetch, bool awaited);

  void open_wide() { max_bytes_ = options_.read_ahead_bytes; }

  bool starts_with_stream() const {
    return !lanes_.empty() && (fetches_.empty() || lanes_.front().place < fetches_.front()->place);
  }
  /// Null if the first unit has no fetch at present.
  Fetch* front() const;
  std::unique_ptr<Fetch> pop_chunk(Lane& lane);
  /// Moves the first whole unit, and the rest of its run, to the end of `spent`.
  Fetch& pop_run(std::vector<std::unique_ptr<Fetch>>& spent);
  /// Null if no read is in flight.
  const Fetch* first_in_flight() const;

  /// The first stream that is not open yet. Null if the plan has none, or a unit of another kind
  /// must be issued before it.
  Lane* open_next_lane();
  /// Issues nothing more of it.
  void abandon(Lane& lane);
  /// The first, once it has ended.
  void pop_lane();

  bool is_exhausted() const { return all_admitted() && fetches_.empty() && lanes_.empty(); }
  bool all_issued() const { return all_admitted() && unfinished_lanes_ == 0; }

 private:
  bool all_admitted() const { return next_unit_ == plan_.units.size(); }
  bool is_below(double share) const;
  bool wants_more(double share) const;
  std::size_t first_hungry_lane() const;
  Lane* lane_to_issue();
  Lane* admit_stream();
  void forget(const Fetch& fetch);
  void note_new_front() const;

  const std::span<const Unit> units_;
  const Plan& plan_;
  const LoaderOptions& options_;
  std::size_t depth_;
  std::size_t max_fetches_;
  std::size_t max_bytes_;
  Instant started_;

  Queue<std::unique_ptr<Fetch>> fetches_;  // The whole units.
  std::deque<Lane> lanes_;                 // The open ones come first.
  std::size_t open_lanes_ = 0;
  std::size_t unfinished_lanes_ = 0;
  std::size_t next_unit_ = 0;
  std::size_t count_ = 0;  // With the lanes' chunks.
  std::size_t in_flight_ = 0;
  std::uint64_t known_bytes_ = 0;
  std::size_t records_ = 0;
  // Whole files in flight, which count as `typical_file_bytes_` each.
  std::size_t unknown_sizes_ = 0;
  double typical_file_bytes_ = 4 << 20;
  std::uint64_t files_seen_ = 0;
};

}  // namespace feedbench

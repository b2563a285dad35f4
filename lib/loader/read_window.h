#pragma once

#include <deque>

#include "feedbench/loader/loader.h"

namespace feedbench {

/// One read's worth of the plan: a unit, or a chunk of a stream.
struct Piece {
  enum class State : std::uint8_t { fetching, fetched, unpacked };

  std::uint32_t unit = 0;
  std::size_t place = 0;  ///< Of its unit in the plan.
  Unit::Kind kind = Unit::Kind::file;
  std::uint32_t least_records = 1;
  State state = State::fetching;
  Instant awaited_since;  ///< When it was issued, or later came to the front.
  Read read;
  std::shared_ptr<Buffer> buffer;
  Bytes bytes;
  std::vector<Record> records;
};

/// In place of a record that a failed read would have brought.
Record unread_record(const Read& read, std::optional<std::uint64_t> offset);

/// The pieces that are being fetched or wait their turn, in plan order and bounded in number and in
/// bytes. Not thread-safe.
class ReadWindow {
 public:
  ReadWindow(const Reader& reader, const Plan& plan, const LoaderOptions& options,
             std::size_t depth, BufferPool& buffers, Instant started);

  /// Whether the plan has more, and there is room for it. It may still not be due.
  bool has_room() const { return !all_issued() && in_flight_ < depth_ && is_below(1); }
  /// Whether so much is free that a sleeping fetcher should wake.
  bool wants_refill() const { return !all_issued() && is_below(0.75); }
  Instant next_due() const;
  bool can_issue() const {
    return has_room() && (plan_.tick == Duration::zero() || next_due() <= Clock::now());
  }

  /// Appends the next piece, with its Read filled in.
  Piece& issue();
  /// `awaited` says that a decode thread had run dry: the window then grows, up to the options'
  /// limit.
  void mark_fetched(Piece& piece, bool awaited);

  void open_wide() { max_bytes_ = options_.read_ahead_bytes; }

  Piece* front() const { return pieces_.empty() ? nullptr : pieces_.front().get(); }
  std::unique_ptr<Piece> pop();
  /// Null if no read is in flight.
  const Piece* first_in_flight() const;

  /// Issues nothing more of the stream at that place in the plan.
  void abandon_stream(std::size_t place);
  /// How many of the plan's units have been wholly issued.
  std::size_t issued_units() const { return next_unit_; }
  std::size_t in_flight() const { return in_flight_; }
  bool all_issued() const { return next_unit_ == plan_.units.size(); }

 private:
  bool is_below(double share) const;

  const Reader& reader_;
  const Plan& plan_;
  const LoaderOptions& options_;
  BufferPool& buffers_;
  std::size_t depth_;
  std::size_t max_pieces_;
  std::size_t max_bytes_;
  Instant started_;

  std::deque<std::unique_ptr<Piece>> pieces_;
  std::size_t next_unit_ = 0;
  std::uint64_t stream_offset_ = 0;
  std::size_t in_flight_ = 0;
  std::uint64_t known_bytes_ = 0;
  std::size_t records_ = 0;
  // Whole files in flight, which count as `typical_file_bytes_` each.
  std::size_t unknown_sizes_ = 0;
  double typical_file_bytes_ = 4 << 20;
  std::uint64_t files_seen_ = 0;
};

}  // namespace feedbench

#pragma once

#include "loader/stream_parser.h"

namespace feedbench {

/// A stream that is being parsed, with the records that wait for their turn.
struct OpenStream {
  struct Block {
    Entries records;
    std::uint64_t bytes = 0;
  };

  bool can_be_parsed() const { return !has_ended && !worker; }

  Lane* lane = nullptr;
  std::unique_ptr<StreamParser> parser;
  std::deque<Block> blocks;
  std::uint64_t parsed_bytes = 0;
  bool has_ended = false;
  std::exception_ptr failure;  ///< It comes after the blocks, whenever it was met.
  std::optional<int> worker;   ///< Who is parsing it now.
  Duration waited{};           ///< By that worker, for chunks.
};

/// The open streams, in plan order. Only one thread at a time can parse a stream, so while that is
/// the limit, idle threads parse the following ones into memory. Not thread-safe.
class StreamQueue {
 public:
  /// Records that are parsed ahead of their turn take about `most_bytes` at most.
  StreamQueue(std::size_t threads, std::uint64_t most_bytes, Instant started)
      : threads_(threads), most_bytes_(most_bytes), started_(started), noted_at_(started) {}

  bool empty() const { return streams_.empty(); }
  OpenStream& front() { return streams_.front(); }
  OpenStream& open(Lane& lane, std::uint64_t size_bytes);
  void pop() { streams_.pop_front(); }

  /// After `busy` of parsing that ended `now`.
  void add_block(OpenStream& stream, OpenStream::Block block, Duration busy, Instant now);
  /// Of the first stream.
  Entries take_block();

  bool wants_another() const { return should_parse_ahead() && streams_.size() < most_open_; }
  /// Null if there is none, or no call for it. With `can_fetch`, its next chunk need not be there.
  OpenStream* next_to_parse_ahead(bool can_fetch);

 private:
  bool should_parse_ahead() const { return is_parsing_the_limit_ && held_bytes_ < most_bytes_; }

  std::size_t threads_;
  std::uint64_t most_bytes_;
  std::deque<OpenStream> streams_;
  std::size_t most_open_ = 1;
  std::uint64_t held_bytes_ = 0;

  Instant started_;
  Instant noted_at_;
  // Both fade with time.
  double recent_seconds_ = 0;
  double recent_parsing_seconds_ = 0;
  bool is_parsing_the_limit_ = false;
};

}  // namespace feedbench

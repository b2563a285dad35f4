#include "loader/stream_queue.h"

#include <algorithm>
#include <cmath>

namespace feedbench {
namespace {

using namespace std::chrono_literals;

// Parsing is the limit where it has lately taken this much of one thread. Otherwise more streams
// would only take memory, and a slow disk's bandwidth from the stream that is needed now.
constexpr double kFullParser = 0.7;
// Longer than the bursts in which a throttled disk delivers.
constexpr double kLatelySeconds = 0.25;
constexpr Duration kShortestEvidence = 3ms;

}  // namespace

OpenStream& StreamQueue::open(Lane& lane, std::uint64_t size_bytes) {
  // A stream that is parsed ahead holds half its records on average. One more than there are
  // threads keeps the last stream from being left to one of them.
  most_open_ = 1 + std::clamp<std::uint64_t>(2 * most_bytes_ / (size_bytes + 1), 1, threads_);
  OpenStream& stream = streams_.emplace_back();
  stream.lane = &lane;
  return stream;
}

void StreamQueue::add_block(OpenStream& stream, OpenStream::Block block, Duration busy,
                            Instant now) {
  held_bytes_ += block.bytes;
  stream.parsed_bytes += block.bytes;
  stream.blocks.push_back(std::move(block));

  const double passed = to_seconds(std::max(now, noted_at_) - noted_at_);
  noted_at_ = std::max(now, noted_at_);
  const double fading = std::exp(-passed / kLatelySeconds);
  recent_seconds_ = recent_seconds_ * fading + passed;
  recent_parsing_seconds_ = recent_parsing_seconds_ * fading + to_seconds(busy);
  is_parsing_the_limit_ = threads_ > 1 && now - started_ >= kShortestEvidence &&
                          recent_parsing_seconds_ > kFullParser * recent_seconds_;
}

Entries StreamQueue::take_block() {
  OpenStream::Block block = std::move(front().blocks.front());
  front().blocks.pop_front();
  held_bytes_ -= block.bytes;
  return std::move(block.records);
}

// The one that has come least far, so that they end one after the other.
OpenStream* StreamQueue::next_to_parse_ahead(bool can_fetch) {
  if (!should_parse_ahead()) return nullptr;
  OpenStream* next = nullptr;
  for (OpenStream& stream : streams_) {
    if (stream.can_be_parsed() && (can_fetch || stream.lane->is_ready()) &&
        (next == nullptr || stream.parsed_bytes < next->parsed_bytes))
      next = &stream;
  }
  return next;
}

}  // namespace feedbench

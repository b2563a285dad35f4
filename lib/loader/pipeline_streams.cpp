// The part of the Pipeline that parses streams.

#include "loader/pipeline.h"

namespace feedbench {

bool Pipeline::open_stream() {
  Lane* lane = window_.open_next_lane();
  if (lane == nullptr) return false;
  const std::uint64_t size = reader_.units()[lane->unit].size;
  OpenStream& stream = streams_.open(*lane, std::min(size, plan_.stream_bytes));
  stream.parser = std::make_unique<StreamParser>(
      reader_, lane->unit, plan_.stream_bytes < size, [this, &stream] {
        const MutexLock lock(mutex_);
        std::unique_ptr<Fetch> chunk = take_chunk(stream);
        wakeups_.send(mutex_);
        return chunk;
      });
  ask_for_refill();
  return true;
}

// The window starts with a stream. False if nothing can move on.
bool Pipeline::advance_stream() {
  if (streams_.empty()) return open_stream();
  OpenStream& stream = streams_.front();
  if (!stream.blocks.empty()) {
    for (Entry& entry : streams_.take_block()) records_.push(std::move(entry));
    return true;
  }
  if (!stream.has_ended) return false;
  if (stream.failure) std::rethrow_exception(stream.failure);
  streams_.pop();
  window_.pop_lane();
  return true;
}

bool Pipeline::needs_front_parsed(const Worker& worker) {
  if (streams_.empty() || !window_.starts_with_stream() || !wants_records(worker)) return false;
  // Parsing may have to wait for a chunk, so unless that is here it comes after decoding.
  const OpenStream& stream = streams_.front();
  return stream.can_be_parsed() && (stream.lane->is_ready() || records_.size() == 0);
}

OpenStream* Pipeline::stream_to_parse_ahead(const Worker& worker) {
  return wants_records(worker) ? streams_.next_to_parse_ahead(workers_fetch_) : nullptr;
}

// The stream's next fetch; null at its end, and at the epoch's.
std::unique_ptr<Fetch> Pipeline::take_chunk(OpenStream& stream) {
  Lane& lane = *stream.lane;
  Worker& worker = workers_[stream.worker.value_or(0)];
  while (!stopping_ && !input_ended_ && !lane.has_ended()) {
    if (lane.is_ready()) {
      std::unique_ptr<Fetch> chunk = window_.pop_chunk(lane);
      ask_for_refill();
      return chunk;
    }
    const Instant begin = Clock::now();
    if (lane.chunks.empty() && workers_fetch_) {
      fetch_here(worker, &lane);
    } else {
      sleep(worker, Role::parser, Stage::wait_input);
    }
    stream.waited += Clock::now() - begin;
  }
  return nullptr;
}

void Pipeline::parse_stream(Worker& worker, OpenStream& stream) {
  stream.worker = worker.number;
  stream.waited = {};
  OpenStream::Block block;
  bool has_more = false;
  Instant begin;
  Instant end;
  unlocked(worker, [&] {
    begin = Clock::now();
    try {
      has_more = stream.parser->read(block.records);
    } catch (...) {
      stream.failure = std::current_exception();
    }
    if (!has_more) stream.parser.reset();
    drop_outside_slice(block.records, stream.lane->place);
    for (const Entry& entry : block.records) block.bytes += entry.bytes;
    note(worker, Stage::unpack, begin += stream.waited, end = Clock::now());
  });
  streams_.add_block(stream, std::move(block), end - begin, end);
  if (!has_more) {
    window_.abandon(*stream.lane);
    while (std::unique_ptr<Fetch> unwanted = take_chunk(stream))
      worker.to_free.push_back(std::move(unwanted));
    stream.has_ended = true;
  }
  stream.worker.reset();
}

}  // namespace feedbench

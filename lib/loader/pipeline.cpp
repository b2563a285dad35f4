#include "loader/pipeline.h"

#include <algorithm>
#include <utility>

#include "feedbench/core/arithmetic.h"
#include "feedbench/core/stall.h"

namespace feedbench {
namespace {

using namespace std::chrono_literals;

// Inflating this much takes longer than decoding an image.
constexpr std::size_t kLargePieceBytes = 8 << 20;

bool all_supplied(const Reader& reader, const Plan& plan) {
  const std::span<const Unit> units = reader.units();
  return std::all_of(plan.units.begin(), plan.units.end(),
                     [&](std::uint32_t unit) { return units[unit].kind == Unit::Kind::supplied; });
}

// Returns the time off the CPU, which is the reader's own I/O.
Duration supply(const Reader& reader, Piece& piece) {
  // A shorter call has not waited for storage.
  constexpr Duration kShortestRead = 20us;
  const double cpu_before = cpu_seconds_used();
  const Instant begin = Clock::now();
  piece.bytes = reader.supply(piece.unit, *piece.buffer);
  const Duration took = Clock::now() - begin;
  if (took < kShortestRead) return {};
  return std::max(took - from_seconds(cpu_seconds_used() - cpu_before), Duration::zero());
}

}  // namespace

Pipeline::Pipeline(LoaderParts& parts, Plan plan, Stats stats)
    : parts_(parts),
      reader_(*parts.reader),
      options_(parts.options),
      plan_(std::move(plan)),
      workers_fetch_(parts.engine.blocking || all_supplied(reader_, plan_)),
      most_drafts_(parts.video ? parts.video->drafts_for(plan_) : options_.prefetch),
      stats_(std::move(stats)),
      records_(plan_, reader_.units(), options_.shuffle_buffer,
               parts.video ? parts.video->mixer_for(plan_) : std::nullopt),
      window_(reader_, plan_, options_,
              static_cast<std::size_t>(workers_fetch_ ? options_.threads : parts.engine.depth),
              parts.read_buffers, stats_.started),
      drafts_(options_.batch_size, parts.image_bytes, most_drafts_, parts.tensors),
      clips_(parts.players, reader_.units(), parts.video ? parts.video->clip() : 1,
             most_drafts_ * options_.batch_size / 2) {
  // Each doubling of the window would take a round trip.
  if (parts.store->meter() != nullptr) window_.open_wide();
  try {
    if (!workers_fetch_) spawn([this] { run_fetcher(); });
    for (int worker = 0; worker < options_.threads; ++worker)
      spawn([this, worker] { run_worker(worker); });
  } catch (...) {
    stop();
    throw;
  }
}

Pipeline::~Pipeline() {
  stop();
  std::string awaited;
  {
    const MutexLock lock(mutex_);
    if (const Piece* piece = window_.first_in_flight())
      awaited = reader_.path(piece->unit) + ", or a file that follows it";
  }
  const StallGuard guard(awaited);
  threads_.clear();
}

void Pipeline::stop() {
  const MutexLock lock(mutex_);
  stopping_ = true;
  for (auto* wake : {&fetcher_wake_, &worker_wake_, &chunk_wake_, &consumer_wake_})
    wake->notify_all();
}

void Pipeline::spawn(std::function<void()> body) {
  threads_.emplace_back([this, body = std::move(body)] {
    try {
      body();
    } catch (...) {
      {
        const MutexLock lock(mutex_);
        if (!failure_) failure_ = std::current_exception();
      }
      stop();
    }
  });
}

void Pipeline::note(Stage stage, int thread, Instant begin, Instant end) {
  stats_.stages[static_cast<std::size_t>(stage)].add(end - begin);
  if (options_.trace) stats_.trace.push_back({stage, thread, begin, end});
}

void Pipeline::note_consumer_wait(Instant begin, Instant end) {
  const MutexLock lock(mutex_);
  note(Stage::wait_batch, TraceEvent::kConsumer, begin, end);
}

void Pipeline::run_fetcher() {
  const std::unique_ptr<Engine> engine = parts_.store->make_engine(parts_.engine);
  std::vector<Read*> issued;
  std::vector<Read*> finished;
  const MutexLock lock(mutex_);
  while (!stopping_ && !input_ended_) {
    while (window_.can_issue()) {
      Piece& piece = window_.issue();
      if (piece.kind == Unit::Kind::supplied) {
        on_fetched(piece, TraceEvent::kEngine);
      } else {
        issued.push_back(&piece.read);
      }
    }
    if (window_.in_flight() == 0) {
      worker_wake_.notify_all();
      if (window_.has_room()) {
        fetcher_wake_.wait_until(mutex_, window_.next_due());
      } else {
        fetcher_wake_.wait(mutex_);
      }
      continue;
    }
    // Nothing can interrupt the engine's wait, so it is short when room or a due time may come
    // first.
    const bool at_depth = window_.all_issued() ||
                          window_.in_flight() >= static_cast<std::size_t>(parts_.engine.depth);
    {
      const MutexUnlock unlocked(mutex_);
      for (Read* read : issued) engine->submit(*read);
      engine->wait(finished, at_depth ? 50ms : 1ms);
    }
    for (Read* read : finished)
      on_fetched(*static_cast<Piece*>(read->context), TraceEvent::kEngine);
    stats_.found_depth = engine->found_depth();
    if (!finished.empty()) worker_wake_.notify_one();
    issued.clear();
    finished.clear();
  }
}

void Pipeline::on_fetched(Piece& piece, int thread) {
  const Read& read = piece.read;
  if (piece.kind != Unit::Kind::supplied) {
    piece.bytes = piece.buffer->bytes();
    stats_.sent += read.sent;
    stats_.bytes_read += piece.bytes.size();
    stats_.page_bytes += read.size ? piece.bytes.size() : round_up_to_pages(piece.bytes.size());
    note(Stage::open, thread, read.started, read.opened);
    note(Stage::read, thread, read.opened, read.finished);
  }
  window_.mark_fetched(piece, starved_workers_ > 0);
  if (piece.kind == Unit::Kind::stream) {
    chunk_wake_.notify_one();
  } else {
    to_unpack_.push_back(&piece);
  }
}

void Pipeline::run_worker(int worker) {
  const MutexLock lock(mutex_);
  while (!stopping_) {
    sequence();
    if (!parts_.players.empty()) claim_for_clips();
    const std::size_t visits = clips_.possible_visits();
    const bool can_decode = records_.size() > 0 && drafts_.has_slot();
    const bool can_unpack = !to_unpack_.empty() && !input_ended_;
    // Only one thread can parse a stream or unpack a large range, so those come first: the others
    // would run dry.
    const bool can_parse = can_parse_stream();
    const std::size_t jobs = (can_parse ? 1 : 0) + (can_decode ? records_.size() : 0) + visits +
                             to_unpack_.size() + (can_fetch_here() ? 1 : 0);
    if (jobs > 1) worker_wake_.notify_one();

    if (can_parse) {
      parse_stream(worker);
    } else if (can_decode &&
               !(can_unpack && to_unpack_.front()->bytes.size() >= kLargePieceBytes)) {
      decode(worker);
    } else if (can_unpack) {
      Piece& piece = *to_unpack_.front();
      to_unpack_.pop_front();
      unpack(worker, piece);
    } else if (visits > 0) {
      visit_group(worker);
    } else if (can_fetch_here()) {
      fetch_here(worker);
    } else if (no_more_claims() && clips_.empty()) {
      worker_wake_.notify_all();
      return wake_consumer();
    } else {
      idle(worker);
    }
  }
}

void Pipeline::idle(int worker) {
  const Stage stage = records_.size() > 0 || input_ended_ ? Stage::wait_output : Stage::wait_input;
  const Instant begin = Clock::now();
  const int starved = stage == Stage::wait_input ? 1 : 0;
  starved_workers_ += starved;
  if (workers_fetch_ && !input_ended_ && window_.has_room()) {
    worker_wake_.wait_until(mutex_, window_.next_due());
  } else {
    worker_wake_.wait(mutex_);
  }
  starved_workers_ -= starved;
  note(stage, worker, begin, Clock::now());
}

std::unique_ptr<Piece> Pipeline::pop_piece() {
  std::unique_ptr<Piece> piece = window_.pop();
  if (window_.wants_refill()) (workers_fetch_ ? worker_wake_ : fetcher_wake_).notify_one();
  return piece;
}

// Moves unpacked records on in plan order. It stays just ahead of the decoders, so that what waits
// does so in the window, where it is counted.
void Pipeline::sequence() {
  while (!input_ended_ && !(stream_ && stream_->worker)) {
    const Piece* front = window_.front();
    const bool can_move = !stream_ && front != nullptr &&
                          records_.size() < 2 * static_cast<std::size_t>(options_.threads);
    if (records_.has_its_share() || (!stream_ && front == nullptr && window_.all_issued())) {
      records_.close();
      input_ended_ = true;
      fetcher_wake_.notify_one();
    } else if (can_move && front->kind == Unit::Kind::stream) {
      open_stream(*front);
    } else if (can_move && front->state == Piece::State::unpacked) {
      const std::unique_ptr<Piece> piece = pop_piece();
      for (Record& record : piece->records) records_.push(std::move(record));
    } else {
      return;
    }
  }
}

bool Pipeline::can_fetch_here() const {
  return workers_fetch_ && !input_ended_ && window_.can_issue();
}

void Pipeline::fetch_here(int worker) {
  Piece& piece = window_.issue();
  if (piece.kind != Unit::Kind::supplied) {
    const MutexUnlock unlocked(mutex_);
    parts_.store->read(piece.read);
  }
  on_fetched(piece, worker);
}

void Pipeline::unpack(int worker, Piece& piece) {
  const Instant begin = Clock::now();
  Instant end;
  Duration asleep{};
  {
    const MutexUnlock unlocked(mutex_);
    const Unit& unit = reader_.units()[piece.unit];
    if (piece.read.error != 0) {
      const auto offset =
          piece.kind == Unit::Kind::range ? std::optional(unit.offset) : std::nullopt;
      piece.records.assign(unit.records, unread_record(piece.read, offset));
    } else {
      if (piece.kind == Unit::Kind::supplied) asleep = supply(reader_, piece);
      piece.records.reserve(unit.records);
      reader_.unpack(piece.unit, piece.bytes, piece.records);
    }
    for (Record& record : piece.records) {
      record.unit = piece.unit;
      // In the shuffle buffer a record must not keep its whole range alive.
      if (options_.shuffle_buffer > 0 && unit.records > 1 && !parts_.video)
        record.own(record.image);
      if (!record.owner) record.owner = piece.buffer;
    }
    piece.buffer.reset();
    end = Clock::now();
  }
  piece.state = Piece::State::unpacked;
  if (asleep > Duration::zero()) note(Stage::read, worker, begin, begin + asleep);
  note(Stage::unpack, worker, begin + asleep, end);
}

void Pipeline::open_stream(const Piece& first) {
  const bool head_only = plan_.stream_bytes < reader_.units()[first.unit].size;
  auto parser = std::make_unique<StreamParser>(reader_, first.unit, head_only, [this] {
    const MutexLock lock(mutex_);
    return take_chunk();
  });
  stream_.emplace(OpenStream{first.unit, first.place, std::move(parser)});
}

bool Pipeline::can_parse_stream() const {
  if (input_ended_ || !stream_ || stream_->worker) return false;
  // Parsing may have to wait for a chunk, so unless that is here it comes after decoding.
  const Piece* front = window_.front();
  const bool next_chunk_is_here =
      front != nullptr ? front->state != Piece::State::fetching : window_.all_issued();
  return records_.size() <
         (next_chunk_is_here ? 2 * static_cast<std::size_t>(options_.threads) : 1);
}

// The open stream's next piece; null at its end.
std::unique_ptr<Piece> Pipeline::take_chunk() {
  while (!stopping_) {
    const Piece* front = window_.front();
    if (front != nullptr ? front->place != stream_->place : window_.issued_units() > stream_->place)
      break;
    if (front != nullptr && front->state != Piece::State::fetching) return pop_piece();
    const Instant begin = Clock::now();
    if (front == nullptr && workers_fetch_) {
      fetch_here(*stream_->worker);
    } else {
      ++starved_workers_;
      chunk_wake_.wait(mutex_);
      --starved_workers_;
      note(Stage::wait_input, *stream_->worker, begin, Clock::now());
    }
    stream_->waited += Clock::now() - begin;
  }
  return nullptr;
}

void Pipeline::parse_stream(int worker) {
  OpenStream& stream = *stream_;
  stream.worker = worker;
  stream.waited = {};
  const Instant begin = Clock::now();
  std::vector<Record> records;
  bool more = false;
  {
    const MutexUnlock unlocked(mutex_);
    more = stream.parser->read(records);
  }
  note(Stage::unpack, worker, begin + stream.waited, Clock::now());
  for (Record& record : records) {
    record.unit = stream.unit;
    records_.push(std::move(record));
  }
  if (more) return stream.worker.reset();
  window_.abandon_stream(stream.place);
  while (take_chunk()) {
  }
  stream_.reset();
}

Duration Pipeline::fill_slot(int worker, RecordQueue::Entry& entry, Draft& draft,
                             std::size_t slot) {
  auto& [record, position] = entry;
  Batch& batch = draft.batch;
  Sample& sample = batch.samples[slot];
  sample = {record.unit, record.offset,           position, record.image.size(),
            {},          std::move(record.extras)};
  batch.labels[slot] = record.label;
  std::uint64_t place = record.offset.value_or(0);
  if (parts_.video) place /= parts_.video->clip_span();  // A clip's frames share one crop.
  try {
    if (record.problem.empty())
      sample.decoded = parts_.decoders[static_cast<std::size_t>(worker)]->decode(
          record, mix_seed(mix_seed(plan_.seed, record.unit), place), batch.image(slot));
  } catch (const Error& error) {
    record.problem = *error.what() != '\0' ? error.what() : "it cannot be decoded";
  } catch (const std::bad_alloc&) {
    record.problem = "there is not enough memory to decode it";
  }
  draft.outcomes[slot] = {std::move(record.problem), record.notice, record.read_error};
  return sample.decoded.resize_time;
}

void Pipeline::note_decoding(int worker, Instant begin, Instant end, Duration resizing) {
  if (parts_.image_bytes > 0) note(Stage::decode, worker, begin, end - resizing);
  if (resizing > Duration::zero()) note(Stage::resize, worker, end - resizing, end);
}

void Pipeline::decode(int worker) {
  // Without pixels a record is too little work to take the lock for.
  const DraftQueue::Claim claim = drafts_.claim(parts_.image_bytes > 0 ? 1 : records_.size());
  std::vector<RecordQueue::Entry> entries(claim.count);
  for (auto& entry : entries) entry = records_.pop();

  std::size_t holes = 0;
  Duration resizing{};
  const Instant begin = Clock::now();
  Instant end;
  {
    const MutexUnlock unlocked(mutex_);
    for (std::size_t i = 0; i < claim.count; ++i) {
      resizing += fill_slot(worker, entries[i], *claim.draft, claim.first + i);
      holes += claim.draft->outcomes[claim.first + i].problem.empty() ? 0 : 1;
    }
    entries.clear();
    end = Clock::now();
  }
  note_decoding(worker, begin, end, resizing);
  drafts_.finish(claim, holes, end);
  wake_consumer();
}

void Pipeline::wake_consumer() {
  if (drafts_.front_is_complete(no_more_claims()) || no_more_claims()) consumer_wake_.notify_one();
}

std::optional<std::unique_ptr<Draft>> Pipeline::next_draft(Instant deadline) {
  const MutexLock lock(mutex_);
  do {
    if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
    if (stopping_ || (no_more_claims() && drafts_.empty())) return nullptr;
    if (drafts_.front_is_complete(no_more_claims())) {
      worker_wake_.notify_one();
      return drafts_.pop();
    }
  } while (consumer_wake_.wait_until(mutex_, deadline));
  return std::nullopt;
}

std::optional<std::uint32_t> Pipeline::take_stalled_unit(Duration patience) {
  const MutexLock lock(mutex_);
  const Piece* front = window_.front();
  if (front == nullptr || front->state != Piece::State::fetching ||
      front->awaited_since == reported_stall_ || Clock::now() - front->awaited_since <= patience)
    return std::nullopt;
  reported_stall_ = front->awaited_since;
  return front->unit;
}

}  // namespace feedbench

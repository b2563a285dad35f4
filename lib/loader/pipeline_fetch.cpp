// The part of the Pipeline that fetches.

#include <algorithm>

#include "loader/pipeline.h"

namespace feedbench {

// Of a range whose other records are another rank's or worker's.
std::optional<Unit> Pipeline::wanted_part(const Piece& piece) const {
  if (piece.kind != Unit::Kind::range || parts_.cache) return std::nullopt;
  const std::span<const Unit> units = reader_.units();
  const Slice slice = slice_at(piece.place);
  const std::uint64_t first = piece.place == 0 ? plan_.first_record : 0;
  std::uint64_t end = slice.records;
  if (piece.place + 1 == plan_.units.size() && plan_.records != kUnlimited) {
    std::uint64_t left = plan_.first_record + plan_.records;
    for (std::size_t place = 0; place < piece.place; ++place)
      left -= std::min<std::uint64_t>(left, plan_.records_at(place, units));
    end = std::min(end, left);  // Too late, if anything, behind a stream that is not counted.
  }
  if (first >= end || end - first == units[piece.unit].records) return std::nullopt;
  return reader_.find_part(piece.unit, static_cast<std::uint32_t>(slice.first + first),
                           static_cast<std::uint32_t>(end - first));
}

void Pipeline::prepare_read(Piece& piece) {
  // A plan for the heads of streams has shorter chunks.
  if (parts_.cache && plan_.stream_bytes == kUnlimited)
    piece.kept = parts_.cache->find(piece.unit, piece.offset);
  piece.buffer = piece.kept != nullptr ? piece.kept->bytes : parts_.read_buffers.acquire();
  if (!piece.needs_read()) return;
  Read& read = piece.read;
  read.path = reader_.path(piece.unit);
  read.buffer = piece.buffer.get();
  read.context = &piece;
  read.max_bytes = options_.limits.max_record_bytes;
  read.offset = piece.offset;
  if (piece.kind != Unit::Kind::file) read.size = piece.size;
  if (const auto part = wanted_part(piece)) {
    piece.is_part = true;
    read.offset = part->offset;
    read.size = part->size;
  }
}

void Pipeline::end_read(Piece& piece) const {
  if (piece.buffer) piece.bytes = piece.buffer->bytes();
  if (piece.kind == Unit::Kind::file)
    piece.size = piece.kept != nullptr ? piece.kept->read_bytes : piece.bytes.size();
  const bool is_whole =
      piece.read.error == 0 && piece.bytes.size() == piece.size && plan_.stream_bytes == kUnlimited;
  if (piece.needs_read() && caches_bytes_of(piece) && is_whole)
    parts_.cache->keep(piece.unit, piece.offset, piece.bytes);
}

void Pipeline::count_read(const Piece& piece, int thread, Stats& stats) const {
  if (!piece.needs_read()) return;
  const Read& read = piece.read;
  stats.sent += read.sent;
  stats.bytes_read += piece.bytes.size();
  stats.page_bytes += read.size ? piece.bytes.size() : round_up_to_pages(piece.bytes.size());
  note(stats, Stage::open, thread, read.started, read.opened);
  note(stats, Stage::read, thread, read.opened, read.finished);
}

void Pipeline::on_fetched(Piece& piece) {
  window_.mark_fetched(piece, starved_workers_ > 0);
  if (piece.kind == Unit::Kind::stream) {
    wakeups_.wake_all(Role::parser);
  } else {
    to_unpack_.push(&piece);
    large_pieces_ += piece.is_large() ? 1 : 0;
  }
}

void Pipeline::ask_for_refill() {
  const Role role = workers_fetch_ ? Role::worker : Role::fetcher;
  if (wakeups_.rising(role) == 0 && window_.wants_refill()) wakeups_.wake_one(role);
}

void Pipeline::run_fetcher(int fetcher) {
  using namespace std::chrono_literals;
  EngineChoice choice = parts_.engine;
  choice.depth = (choice.depth + fetcher) / parts_.fetchers;
  const auto depth = static_cast<std::size_t>(choice.depth);
  const std::unique_ptr<Engine> engine = parts_.store->make_engine(choice);
  const Duration engine_time_before = engine->own_thread_time();
  Ledger& ledger = ledgers_[options_.threads + fetcher];
  std::vector<std::unique_ptr<Piece>> blanks;
  std::vector<Piece*> issued;
  std::vector<Piece*> fetched;
  std::vector<Read*> finished;
  std::size_t in_flight = 0;
  const auto make_blanks = [&] {
    while (blanks.size() < depth) blanks.push_back(std::make_unique<Piece>());
  };
  const auto drive_engine = [&](Duration timeout) {
    for (Piece* piece : issued) {
      prepare_read(*piece);
      piece->needs_read() ? engine->submit(piece->read) : fetched.push_back(piece);
    }
    if (in_flight > fetched.size()) engine->wait(finished, fetched.empty() ? timeout : 0ms);
    for (const Read* read : finished) fetched.push_back(static_cast<Piece*>(read->context));
    for (Piece* piece : fetched) end_read(*piece);
    ledger.write([&](Stats& stats) {
      for (const Piece* piece : fetched) count_read(*piece, TraceEvent::kEngine, stats);
      stats.found_depth = engine->found_depth();
      stats.busiest_fetcher = std::max(from_seconds(cpu_seconds_used()),
                                       engine->own_thread_time() - engine_time_before);
    });
    issued.clear();
    finished.clear();
    make_blanks();
  };

  make_blanks();
  issued.reserve(depth);
  const MutexLock lock(mutex_);
  while (!stopping_ && !input_ended_) {
    for (const Instant now = Clock::now(); in_flight < depth && window_.can_issue();
         ++in_flight, blanks.pop_back())
      issued.push_back(&window_.issue(std::move(blanks.back()), now));
    if (in_flight == 0) {
      wakeups_.sleep(sleepers_[options_.threads + fetcher], Role::fetcher, mutex_,
                     window_.has_room() ? window_.next_due() : Instant::max(), [] {});
      continue;
    }
    if (window_.can_issue()) wakeups_.wake_one(Role::fetcher);
    // Nothing can interrupt the engine's wait, so it is short when room or a due time may come
    // first.
    const Duration timeout = window_.all_issued() || in_flight == depth ? 50ms : 1ms;
    wakeups_.unlocked(mutex_, [&] { drive_engine(timeout); });
    for (Piece* piece : fetched) on_fetched(*piece);
    if (!fetched.empty()) wake_worker();
    in_flight -= fetched.size();
    fetched.clear();
  }
  wakeups_.send(mutex_);
}

bool Pipeline::can_fetch_here() const {
  return workers_fetch_ && !input_ended_ && window_.can_issue();
}

void Pipeline::fetch_here(Worker& worker, Lane* lane) {
  Piece& piece = window_.issue(std::make_unique<Piece>(), Clock::now(), lane);
  unlocked(worker, [&] {
    prepare_read(piece);
    if (piece.needs_read()) parts_.store->read(piece.read);
    end_read(piece);
    worker.ledger.write([&](Stats& stats) { count_read(piece, worker.number, stats); });
  });
  on_fetched(piece);
}

}  // namespace feedbench

// The part of the Pipeline that fetches.

#include <algorithm>

#include "loader/pipeline.h"

namespace feedbench {

// Of a range whose other records are another rank's or worker's.
std::optional<Unit> Pipeline::wanted_part(const Fetch& fetch) const {
  if (fetch.kind != Unit::Kind::range || parts_.cache) return std::nullopt;
  const std::span<const Unit> units = reader_.units();
  const Slice slice = plan_.slice_at(fetch.place, units);
  const std::uint64_t first = fetch.place == 0 ? plan_.first_record : 0;
  std::uint64_t end = slice.records;
  if (fetch.place + 1 == plan_.units.size() && plan_.records != kUnlimited) {
    std::uint64_t left = plan_.first_record + plan_.records;
    for (std::size_t place = 0; place < fetch.place; ++place)
      left -= std::min<std::uint64_t>(left, plan_.slice_at(place, units).records);
    end = std::min(end, left);  // Too late, if anything, behind a stream that is not counted.
  }
  if (first >= end || end - first == units[fetch.unit].records) return std::nullopt;
  return reader_.find_part(fetch.unit, static_cast<std::uint32_t>(slice.first + first),
                           static_cast<std::uint32_t>(end - first));
}

void Pipeline::prepare_read(Fetch& fetch) {
  // A plan for the heads of streams has shorter chunks.
  if (parts_.cache && plan_.stream_bytes == kUnlimited)
    fetch.kept = parts_.cache->find(fetch.unit, fetch.offset);
  fetch.buffer = fetch.kept != nullptr ? fetch.kept->bytes : parts_.read_buffers.acquire();
  if (!fetch.needs_read()) return;
  if (fetch.kind != Unit::Kind::stream) fetch.several = reader_.reads_of(fetch.unit);
  for (Read& read : fetch.reads()) {
    const bool is_first = &read == fetch.reads().data();
    read.buffer =
        (is_first ? fetch.buffer : fetch.later_buffers.emplace_back(parts_.read_buffers.acquire()))
            .get();
    read.context = &fetch;
    read.max_bytes = options_.limits.max_record_bytes;
  }
  if (!fetch.several.empty()) return;
  Read& read = fetch.read;
  read.path = reader_.path(fetch.unit);
  read.offset = fetch.offset;
  if (fetch.kind != Unit::Kind::file) read.size = fetch.size;
  if (const auto part = wanted_part(fetch)) {
    fetch.is_part = true;
    read.offset = part->offset;
    read.size = part->size;
  }
}

void Pipeline::end_read(Fetch& fetch) const {
  if (fetch.buffer) fetch.bytes = fetch.buffer->bytes();
  if (fetch.kind == Unit::Kind::file)
    fetch.size = fetch.kept != nullptr ? fetch.kept->read_bytes : fetch.bytes.size();
  if (!fetch.several.empty()) fetch.read = fetch.several[0];
  for (const auto& buffer : fetch.later_buffers)
    fetch.size += fetch.kind == Unit::Kind::file ? buffer->size() : 0;
  const bool is_whole =
      fetch.read.error == 0 && fetch.bytes.size() == fetch.size && plan_.stream_bytes == kUnlimited;
  if (fetch.needs_read() && caches_bytes_of(fetch) && is_whole)
    parts_.cache->keep(fetch.unit, fetch.offset, fetch.bytes);
}

void Pipeline::count_read(Fetch& fetch, int thread, Stats& stats) const {
  if (!fetch.needs_read()) return;
  for (const Read& read : fetch.reads()) {
    const std::size_t bytes = read.buffer->size();
    stats.sent += read.sent;
    stats.bytes_read += bytes;
    stats.page_bytes += read.size ? bytes : round_up_to_pages(bytes);
    note(stats, Stage::open, thread, read.started, read.opened);
    note(stats, Stage::read, thread, read.opened, read.finished);
  }
}

void Pipeline::on_fetched(Fetch& fetch) {
  window_.mark_fetched(fetch, starved_workers_ > 0);
  if (fetch.kind == Unit::Kind::stream) {
    wakeups_.wake_all(Role::parser);
  } else {
    to_unpack_.push(&fetch);
    large_fetches_ += fetch.is_large() ? 1 : 0;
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
  const Duration engine_time_before = engine->helper_thread_time();
  ThreadStats& thread_stats = thread_stats_[options_.threads + fetcher];
  std::vector<std::unique_ptr<Fetch>> blanks;
  std::vector<Fetch*> issued;
  std::vector<Fetch*> fetched;
  std::vector<Read*> finished;
  std::size_t in_flight = 0;
  const auto make_blanks = [&] {
    while (blanks.size() < depth) blanks.push_back(std::make_unique<Fetch>());
  };
  const auto drive_engine = [&](Duration timeout) {
    for (Fetch* fetch : issued) {
      prepare_read(*fetch);
      if (!fetch->needs_read()) {
        fetched.push_back(fetch);
        continue;
      }
      fetch->reads_in_flight = fetch->reads().size();
      for (Read& read : fetch->reads()) engine->submit(read);
    }
    if (in_flight > fetched.size()) engine->wait(finished, fetched.empty() ? timeout : 0ms);
    for (const Read* read : finished) {
      if (auto* fetch = static_cast<Fetch*>(read->context); --fetch->reads_in_flight == 0)
        fetched.push_back(fetch);
    }
    for (Fetch* fetch : fetched) end_read(*fetch);
    thread_stats.write([&](Stats& stats) {
      for (Fetch* fetch : fetched) count_read(*fetch, TraceEvent::kEngine, stats);
      stats.found_depth = engine->found_depth();
      stats.busiest_fetcher = std::max(from_seconds(cpu_seconds_used()),
                                       engine->helper_thread_time() - engine_time_before);
    });
    issued.clear();
    finished.clear();
    make_blanks();
  };

  make_blanks();
  issued.reserve(depth);
  const MutexLock lock(mutex_);
  while (!stopping_ && !input_ended_) {
    for (const Instant now = options_.clock->now(); in_flight < depth && window_.can_issue();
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
    for (Fetch* fetch : fetched) on_fetched(*fetch);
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
  Fetch& fetch = window_.issue(std::make_unique<Fetch>(), options_.clock->now(), lane);
  unlocked(worker, [&] {
    prepare_read(fetch);
    for (Read& read : fetch.needs_read() ? fetch.reads() : std::span<Read>())
      parts_.store->read(read);
    end_read(fetch);
    worker.thread_stats.write([&](Stats& stats) { count_read(fetch, worker.number, stats); });
  });
  on_fetched(fetch);
}

}  // namespace feedbench

#include "loader/pipeline.h"

#include <algorithm>
#include <utility>

#include "feedbench/core/arithmetic.h"
#include "feedbench/core/stall.h"

namespace feedbench {
namespace {

using namespace std::chrono_literals;

// Other threads may be waiting for these records, so unpacking comes in short turns.
constexpr Duration kUnpackingTime = 50us;
constexpr std::size_t kMostJobsPerTurn = 32;
// A run leaves the window at once, and is then no longer counted.
constexpr std::uint64_t kLargestRunBytes = 1 << 20;

bool all_supplied(const Reader& reader, const Plan& plan) {
  const std::span<const Unit> units = reader.units();
  return std::all_of(plan.units.begin(), plan.units.end(),
                     [&](std::uint32_t unit) { return units[unit].kind == Unit::Kind::supplied; });
}

// Returns the time off the CPU, which is the reader's own I/O.
Duration supply(const Reader& reader, Fetch& fetch) {
  // A shorter call has not waited for storage.
  constexpr Duration kShortestRead = 20us;
  const double cpu_before = cpu_seconds_used();
  const Instant begin = Clock::now();
  fetch.bytes = reader.supply(fetch.unit, *fetch.buffer);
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
      most_batches_(parts.grouping ? parts.grouping->batches_for(plan_) : options_.prefetch),
      thread_stats_(options_.threads + parts.fetchers + 1),
      sleepers_(thread_stats_.size()),
      records_(plan_, reader_.units(), options_.shuffle_buffer,
               parts.grouping ? parts.grouping->mixer_for(plan_) : std::nullopt),
      window_(reader_, plan_, options_,
              static_cast<std::size_t>(workers_fetch_ ? options_.threads : parts.engine.depth),
              stats.started),
      pending_(options_.batch_size, parts.slot, most_batches_, parts.tensors),
      clips_(parts.players, reader_.units(), parts.grouping ? parts.grouping->clip() : 1,
             most_batches_ * options_.batch_size / 2),
      streams_(options_.threads, plan_.tick == Duration::zero() ? parts.parsed_ahead_bytes : 0,
               Clock::now()) {
  count([&](Stats& consumers) { consumers = std::move(stats); });
  // All threads must find slots while the consumer's batch is waiting, and one more each.
  const std::size_t slots_each = (most_batches_ - 1) * options_.batch_size / options_.threads;
  const std::size_t most_decoded =
      parts.slot.image_bytes > 0 ? std::clamp<std::size_t>(slots_each, 2, kMostJobsPerTurn) - 1
                                 : options_.batch_size;
  for (int number = 0; number < options_.threads; ++number)
    workers_.push_back({number,
                        thread_stats_[number],
                        sleepers_[number],
                        {kUnpackingTime, kMostJobsPerTurn},
                        {time_between_turns(options_.threads), most_decoded}});
  // Each doubling of the window would take a round trip.
  if (parts.store->meter() != nullptr) window_.open_wide();
  try {
    for (int fetcher = 0; fetcher < parts.fetchers && !workers_fetch_; ++fetcher)
      spawn([this, fetcher] { run_fetcher(fetcher); });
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
    if (const Fetch* fetch = window_.first_in_flight())
      awaited = reader_.path(fetch->unit) + ", or a file that follows it";
  }
  const StallGuard guard(awaited);
  threads_.clear();
}

void Pipeline::stop() {
  const MutexLock lock(mutex_);
  stopping_ = true;
  for (const Role who : {Role::fetcher, Role::worker, Role::parser, Role::consumer})
    wakeups_.wake_all(who);
  wakeups_.send(mutex_);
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

Stats Pipeline::stats() {
  Stats sum;
  for (ThreadStats& thread_stats : thread_stats_) thread_stats.add_to(sum);
  std::stable_sort(sum.trace.begin(), sum.trace.end(),
                   [](const TraceEvent& a, const TraceEvent& b) { return a.end < b.end; });
  return sum;
}

void Pipeline::note(Stats& stats, Stage stage, int thread, Instant begin, Instant end) const {
  stats.stages[static_cast<std::size_t>(stage)].add(end - begin);
  if (options_.trace) stats.trace.push_back({stage, thread, begin, end});
}

void Pipeline::note(Worker& worker, Stage stage, Instant begin, Instant end) const {
  worker.thread_stats.write([&](Stats& stats) { note(stats, stage, worker.number, begin, end); });
}

void Pipeline::note_consumer_wait(Instant begin, Instant end) {
  count([&](Stats& stats) { note(stats, Stage::wait_batch, TraceEvent::kConsumer, begin, end); });
}

void Pipeline::run_worker(int number) {
  Worker& worker = workers_[number];
  // So that they seldom grow under the lock.
  worker.fetches.reserve(kMostJobsPerTurn);
  worker.entries.reserve(kMostJobsPerTurn);
  worker.to_free.reserve(4 * kMostJobsPerTurn);
  const MutexLock lock(mutex_);
  while (!stopping_) {
    sequence(worker);
    if (!parts_.players.empty()) claim_for_clips(worker);
    const std::size_t visits = clips_.possible_visits();
    const bool can_decode = records_.size() > 0 && pending_.has_slot();
    const bool can_unpack = !to_unpack_.empty() && !input_ended_;
    // What is quick to unpack waits until it is wanted. It then moves on while it is in the cache.
    const bool is_quick = worker.unpacking.size() > 1;
    const bool must_unpack =
        can_unpack && (large_fetches_ > 0 || (is_quick && wants_records(worker)));
    const bool may_unpack = must_unpack || (can_unpack && !is_quick);
    // Only one thread can parse a stream or unpack a large range, so those come first: the others
    // would run dry.
    const bool must_parse = needs_front_parsed(worker);
    OpenStream* const ahead = stream_to_parse_ahead(worker);
    const std::size_t jobs =
        (must_parse ? 1 : 0) + (ahead != nullptr ? 1 : 0) + visits + (can_fetch_here() ? 1 : 0) +
        (can_decode
             ? divide_up(std::min(records_.size(), pending_.free_slots()), worker.decoding.size())
             : 0) +
        (may_unpack ? divide_up(to_unpack_.size(), worker.unpacking.size()) : 0);
    if (jobs > 1) wake_worker(jobs - 1);

    if (must_parse) {
      parse_stream(worker, streams_.front());
    } else if (can_decode && !must_unpack) {
      decode(worker);
    } else if (may_unpack) {
      unpack(worker);
    } else if (visits > 0) {
      visit_group(worker);
    } else if (can_fetch_here()) {
      fetch_here(worker);
    } else if (ahead != nullptr) {
      parse_stream(worker, *ahead);
    } else if (no_more_claims() && clips_.empty()) {
      wake_worker();
      wake_consumer();
      break;
    } else if (!(wants_records(worker) && streams_.wants_another() && open_stream())) {
      idle(worker);
    }
  }
  wakeups_.send(mutex_);
}

void Pipeline::idle(Worker& worker) {
  const bool awaits_tick = workers_fetch_ && !input_ended_ && window_.has_room();
  sleep(worker, Role::worker,
        records_.size() > 0 || input_ended_ ? Stage::wait_output : Stage::wait_input,
        awaits_tick ? window_.next_due() : Instant::max());
}

void Pipeline::sleep(Worker& worker, Role role, Stage stage, Instant deadline) {
  const Instant begin = Clock::now();
  const int starved = stage == Stage::wait_input ? 1 : 0;
  starved_workers_ += starved;
  wakeups_.sleep(worker.sleeper, role, mutex_, deadline,
                 [&] { note(worker, stage, begin, Clock::now()); });
  starved_workers_ -= starved;
}

// Each worker that finds more to do wakes the next.
void Pipeline::wake_worker(std::size_t jobs) {
  if (jobs > wakeups_.rising(Role::worker)) wakeups_.wake_one(Role::worker);
}

// They stay just ahead of the decoders, so that what waits does so in the window, where it is
// counted.
bool Pipeline::wants_records(const Worker& worker) const {
  return !input_ended_ && records_.size() < std::max(2 * workers_.size(), worker.decoding.size());
}

// Moves unpacked records on in plan order.
void Pipeline::sequence(Worker& worker) {
  bool has_made_room = false;
  while (!input_ended_) {
    if (records_.has_its_share() || window_.is_exhausted()) {
      records_.close();
      input_ended_ = true;
      wakeups_.wake_all(Role::fetcher);
      wakeups_.wake_all(Role::parser);
    } else if (!wants_records(worker)) {
      break;
    } else if (window_.starts_with_stream()) {
      if (!advance_stream()) break;
    } else {
      const Fetch* front = window_.front();
      if (front == nullptr || front->state != Fetch::State::unpacked) break;
      for (Entry& entry : window_.pop_run(worker.to_free).records) records_.push(std::move(entry));
      has_made_room = true;
    }
  }
  if (has_made_room) ask_for_refill();
}

void Pipeline::unpack(Worker& worker) {
  worker.fetches.clear();
  for (std::uint64_t bytes = 0; !to_unpack_.empty() &&
                                worker.fetches.size() < worker.unpacking.size() &&
                                bytes < kLargestRunBytes;) {
    const Fetch* fetch = worker.fetches.emplace_back(to_unpack_.pop());
    bytes += fetch->size;
    if (large_fetches_ > 0 && fetch->is_large()) --large_fetches_;
  }
  unlocked(worker, [&] {
    const Instant begin = Clock::now();
    for (Fetch* fetch : worker.fetches) unpack_fetch(worker, *fetch);
    worker.unpacking.note(worker.fetches.size(), Clock::now() - begin);
    join_runs(worker.fetches);
  });
  for (Fetch* fetch : worker.fetches) fetch->state = Fetch::State::unpacked;
}

void Pipeline::drop_outside_slice(Entries& records, std::size_t place) const {
  if (plan_.slices.empty()) return;
  const Slice slice = plan_.slices[place];
  std::erase_if(records, [&](const Entry& entry) {
    return entry.place_in_unit < slice.first || entry.place_in_unit - slice.first >= slice.records;
  });
}

void Pipeline::unpack_fetch(Worker& worker, Fetch& fetch) {
  const Instant begin = Clock::now();
  Duration asleep{};
  const Unit& unit = reader_.units()[fetch.unit];
  std::vector<Record> records;
  std::uint32_t counted = 0;
  if (const Gap* gap = reader_.gap_of(fetch.unit)) {
    fetch.records.emplace_back(*gap, fetch.unit, counted);
  } else if (fetch.read.error != 0) {
    const auto offset = fetch.kind == Unit::Kind::range ? std::optional(unit.offset) : std::nullopt;
    records.assign(unit.records, {.offset = offset,
                                  .defect = Defect{why_unread(fetch.read), fetch.read.error,
                                                   offset.has_value()}});
  } else if (fetch.kept != nullptr && !fetch.kept->bytes) {
    records = fetch.kept->records;
  } else if (fetch.is_part) {
    reader_.unpack_part(fetch.unit, {.offset = fetch.read.offset}, fetch.bytes, records);
  } else {
    if (fetch.kind == Unit::Kind::supplied) asleep = supply(reader_, fetch);
    records.reserve(unit.records);
    fetch.several.empty() ? reader_.unpack(fetch.unit, fetch.bytes, records)
                          : reader_.unpack_reads(fetch.unit, fetch.several, records);
    if (parts_.cache && !caches_bytes_of(fetch))
      parts_.cache->keep(fetch.unit, fetch.offset, records, fetch.bytes.size());
  }
  // In the shuffle buffer a record must not keep its whole range alive.
  const bool must_copy = (options_.shuffle_buffer > 0 || plan_.shuffle_bytes > 0) &&
                         unit.records > 1 && !parts_.grouping && fetch.kept == nullptr;
  fetch.records.reserve(records.size());
  for (Record& record : records) {
    record.unit = fetch.unit;
    if (must_copy) record.copy_image(record.image);
    if (!record.owner) record.owner = fetch.buffer;
    fetch.records.emplace_back(std::move(record), counted);
  }
  drop_outside_slice(fetch.records, fetch.place);
  fetch.buffer.reset();
  fetch.later_buffers.clear();
  if (asleep > Duration::zero()) note(worker, Stage::read, begin, begin + asleep);
  note(worker, Stage::unpack, begin + asleep, Clock::now());
}

// `clock` is when the work on this record began, and is moved on to its end.
void Pipeline::fill_slot(Worker& worker, Entry& entry, PendingBatch& pending, std::size_t slot,
                         Instant& clock) {
  Batch& batch = pending.batch;
  Sample& sample = batch.samples[slot];
  if (const Gap* gap = entry.gap.get()) {
    sample.unit = entry.unit;
    pending.holes[slot] = {"",          gap->offset, gap->reason, !entry.is_notice, gap->read_error,
                           gap->is_loss};
    return;
  }
  Record& record = *entry.record;
  sample = {record.unit, record.offset, entry.position, record.image.size(), {}, record.extras};
  batch.labels[slot] = record.label;
  std::uint64_t place = record.offset.value_or(0);
  if (parts_.grouping) place /= parts_.grouping->clip_span();  // A clip's frames share one crop.
  try {
    if (!record.defect) {
      sample.decoded = parts_.decoders[worker.number]->decode(
          record, mix_seed(mix_seed(plan_.seed, record.unit), place), batch.image(slot));
      if (sample.decoded.extras) sample.extras = std::move(sample.decoded.extras);
      if (parts_.fields) parts_.fields->select(entry, sample, batch.mask(slot));
    }
  } catch (const Error& error) {
    record.defect = Defect{*error.what() != '\0' ? error.what() : "it cannot be decoded"};
  } catch (const std::bad_alloc&) {
    record.defect = Defect{"there is not enough memory to decode it"};
  }
  if (auto& defect = record.defect)
    pending.holes[slot] = {"",   record.offset,      std::move(defect->reason),
                           true, defect->read_error, defect->is_loss};
  entry.record.reset();

  const Instant begin = std::exchange(clock, Clock::now());
  const Instant decoded = clock - sample.decoded.resize_time;
  if (parts_.slot.image_bytes > 0 || sample.decoded.array.shape)
    note(worker, Stage::decode, begin, decoded);
  if (decoded < clock) note(worker, Stage::resize, decoded, clock);
}

void Pipeline::decode(Worker& worker) {
  const PendingBatches::Claim claim =
      pending_.claim(std::min(worker.decoding.size(), records_.size()));
  for (std::size_t i = 0; i < claim.count; ++i) worker.entries.push_back(records_.pop());
  std::size_t holes = 0;
  Instant clock;
  unlocked(worker, [&] {
    const Instant begin = clock = Clock::now();
    for (std::size_t i = 0; i < claim.count; ++i) {
      fill_slot(worker, worker.entries[i], *claim.pending, claim.first + i, clock);
      holes += claim.pending->holes[claim.first + i] ? 1 : 0;
    }
    worker.entries.clear();
    // A hole is quick, and says nothing of the images that follow.
    worker.decoding.note(claim.count - holes, clock - begin);
    clock = options_.clock->now();
  });
  pending_.finish(claim, holes, clock);
  wake_consumer();
}

void Pipeline::wake_consumer() {
  if (pending_.front_is_complete(no_more_claims()) || no_more_claims())
    wakeups_.wake_one(Role::consumer);
}

std::optional<std::unique_ptr<PendingBatch>> Pipeline::next_batch(Instant deadline) {
  if (!blank_batch_) blank_batch_ = std::make_unique<PendingBatch>(options_.batch_size);
  const MutexLock lock(mutex_);
  do {
    if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
    if (stopping_ || (no_more_claims() && pending_.empty())) return nullptr;
    if (pending_.front_is_complete(no_more_claims())) {
      std::unique_ptr<PendingBatch> pending = pending_.pop(std::move(blank_batch_));
      wake_worker();
      wakeups_.send(mutex_);
      return pending;
    }
  } while (wakeups_.sleep(sleepers_.back(), Role::consumer, mutex_, deadline, [] {}));
  return std::nullopt;
}

std::optional<std::uint32_t> Pipeline::take_stalled_unit(Duration patience) {
  const MutexLock lock(mutex_);
  const Fetch* front = window_.front();
  if (front == nullptr || front->state != Fetch::State::fetching ||
      front->awaited_since == reported_stall_ ||
      options_.clock->now() - front->awaited_since <= patience)
    return std::nullopt;
  reported_stall_ = front->awaited_since;
  return front->unit;
}

}  // namespace feedbench

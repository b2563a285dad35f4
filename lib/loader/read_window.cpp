#include "loader/read_window.h"

#include <fmt/format.h>

#include <algorithm>
#include <cerrno>

namespace feedbench {
namespace {

// Enough that an open stream's parser does not wait for a read from memory or a fast disk.
constexpr std::size_t kChunksOfOpenLane = 4;
constexpr std::size_t kUnitsLookedAhead = 8;

}  // namespace

std::string why_unread(const Read& read) {
  if (read.error == EFBIG)
    return fmt::format("it is past the limit of {} bytes ({})", read.max_bytes,
                       option_name("max_record_bytes", "--max-record-bytes"));
  if (read.error == ESPIPE) return "it is not a regular file";
  return "cannot read it: " + errno_text(read.error);
}

void join_runs(std::vector<Fetch*>& fetches) {
  std::sort(fetches.begin(), fetches.end(),
            [](const Fetch* a, const Fetch* b) { return a->place < b->place; });
  Fetch* first = nullptr;
  std::erase_if(fetches, [&](Fetch* fetch) {
    if (first == nullptr || fetch->place != first->place + first->run) {
      first = fetch;
      return false;
    }
    ++first->run;
    first->size += fetch->size;
    first->least_records += fetch->least_records;
    std::move(fetch->records.begin(), fetch->records.end(), std::back_inserter(first->records));
    return true;
  });
}

ReadWindow::ReadWindow(const Reader& reader, const Plan& plan, const LoaderOptions& options,
                       std::size_t depth, Instant started)
    : units_(reader.units()),
      plan_(plan),
      options_(options),
      depth_(depth),
      // Room for reads that finish out of order, so that a slow one does not lower the depth.
      max_fetches_(std::max(4 * depth, 4 * static_cast<std::size_t>(options.threads))),
      // No larger than it must be: the first batch comes sooner, and buffers stay in the CPU's
      // cache.
      max_bytes_(std::min<std::size_t>(options.read_ahead_bytes, 8 << 20)),
      started_(started) {}

bool ReadWindow::is_below(double share) const {
  // Each thread gets a fetch whatever its size, unless a few large ones hold a record for each.
  const auto threads = static_cast<std::size_t>(options_.threads);
  if (count_ <= threads && (records_ <= threads || known_bytes_ < options_.read_ahead_bytes))
    return true;
  const double bytes =
      static_cast<double>(known_bytes_) + static_cast<double>(unknown_sizes_) * typical_file_bytes_;
  return static_cast<double>(count_) < share * static_cast<double>(max_fetches_) &&
         bytes < share * static_cast<double>(max_bytes_);
}

Instant ReadWindow::next_due() const {
  return started_ + plan_.tick * static_cast<Duration::rep>(next_unit_ / plan_.units_per_tick);
}

// Of the open ones; their number if none is.
std::size_t ReadWindow::first_hungry_lane() const {
  std::size_t i = 0;
  while (i < open_lanes_ && !(lanes_[i].has_more && lanes_[i].chunks.size() < kChunksOfOpenLane))
    ++i;
  return i;
}

bool ReadWindow::wants_more(double share) const {
  return !all_issued() && (is_below(share) || first_hungry_lane() < open_lanes_);
}

// Null unless the plan's next unit is a stream.
Lane* ReadWindow::admit_stream() {
  if (all_admitted() || units_[plan_.units[next_unit_]].kind != Unit::Kind::stream) return nullptr;
  Lane& lane = lanes_.emplace_back();
  lane.unit = plan_.units[next_unit_];
  lane.place = next_unit_++;
  ++unfinished_lanes_;
  return &lane;
}

Lane* ReadWindow::lane_to_issue() {
  if (unfinished_lanes_ == 0) return admit_stream();
  if (const std::size_t hungry = first_hungry_lane(); hungry < open_lanes_) return &lanes_[hungry];
  return &*std::find_if(lanes_.begin(), lanes_.end(),
                        [](const Lane& lane) { return lane.has_more; });
}

Fetch& ReadWindow::issue(std::unique_ptr<Fetch> blank, Instant now, Lane* lane) {
  if (lane == nullptr) lane = lane_to_issue();
  Fetch& fetch = *(lane != nullptr ? lane->chunks : fetches_).push(std::move(blank));
  fetch.place = lane != nullptr ? lane->place : next_unit_++;
  fetch.unit = plan_.units[fetch.place];
  // In a shuffled plan, each would be a cache miss under the lock.
  if (next_unit_ + kUnitsLookedAhead < plan_.units.size())
    __builtin_prefetch(&units_[plan_.units[next_unit_ + kUnitsLookedAhead]]);
  const Unit& unit = units_[fetch.unit];
  fetch.kind = unit.kind;
  fetch.awaited_since = now;
  fetch.offset = unit.offset;
  fetch.size = unit.kind == Unit::Kind::file ? 0 : unit.size;
  if (lane != nullptr) {
    const std::uint64_t left = std::min(unit.size, plan_.stream_bytes) - lane->issued_bytes;
    fetch.offset += lane->issued_bytes;
    lane->issued_bytes += fetch.size = std::min(kStreamChunkBytes, left);
    if (fetch.size == left) abandon(*lane);
  }
  records_ += fetch.least_records = unit.kind == Unit::Kind::range ? unit.records : 1;
  known_bytes_ += fetch.size;
  unknown_sizes_ += unit.kind == Unit::Kind::file ? 1 : 0;
  ++count_;
  ++in_flight_;
  return fetch;
}

void ReadWindow::mark_fetched(Fetch& fetch, bool awaited) {
  if (awaited && fetch.kind != Unit::Kind::supplied)
    max_bytes_ = std::min(max_bytes_ + fetch.size, options_.read_ahead_bytes);
  fetch.state = Fetch::State::fetched;
  --in_flight_;
  if (fetch.kind != Unit::Kind::file) return;
  --unknown_sizes_;
  known_bytes_ += fetch.size;
  const auto weight = static_cast<double>(std::min<std::uint64_t>(++files_seen_, 32));
  typical_file_bytes_ += (static_cast<double>(fetch.size) - typical_file_bytes_) / weight;
}

Fetch* ReadWindow::front() const {
  const auto& fetches = starts_with_stream() ? lanes_.front().chunks : fetches_;
  return fetches.empty() ? nullptr : fetches.front().get();
}

void ReadWindow::note_new_front() const {
  Fetch* fetch = front();
  if (fetch != nullptr && fetch->state == Fetch::State::fetching)
    fetch->awaited_since = options_.clock->now();
}

void ReadWindow::forget(const Fetch& fetch) {
  count_ -= fetch.run;
  records_ -= fetch.least_records;
  known_bytes_ -= fetch.size;
}

std::unique_ptr<Fetch> ReadWindow::pop_chunk(Lane& lane) {
  std::unique_ptr<Fetch> chunk = lane.chunks.pop();
  forget(*chunk);
  if (&lane == &lanes_.front()) note_new_front();
  return chunk;
}

Fetch& ReadWindow::pop_run(std::vector<std::unique_ptr<Fetch>>& spent) {
  Fetch& first = *fetches_.front();
  for (std::uint32_t i = 0; i < first.run; ++i) spent.push_back(fetches_.pop());
  forget(first);
  note_new_front();
  return first;
}

const Fetch* ReadWindow::first_in_flight() const {
  const Fetch* first = nullptr;
  const auto look_at = [&](const Queue<std::unique_ptr<Fetch>>& fetches) {
    for (const auto& fetch : fetches) {
      if (fetch->state == Fetch::State::fetching &&
          (first == nullptr || fetch->place < first->place))
        first = fetch.get();
    }
  };
  look_at(fetches_);
  for (const Lane& lane : lanes_) look_at(lane.chunks);
  return first;
}

Lane* ReadWindow::open_next_lane() {
  if (open_lanes_ == lanes_.size() && admit_stream() == nullptr) return nullptr;
  return &lanes_[open_lanes_++];
}

void ReadWindow::abandon(Lane& lane) {
  unfinished_lanes_ -= lane.has_more ? 1 : 0;
  lane.has_more = false;
}

void ReadWindow::pop_lane() {
  lanes_.pop_front();
  --open_lanes_;
  note_new_front();
}

}  // namespace feedbench
